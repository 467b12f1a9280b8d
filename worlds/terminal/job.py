"""What the author of a terminal job writes, and the public description that follows from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, TypeAlias

from ...errors import NOT_A_FAULT, AgentFailure, FamilyError, defined_at, describe, member, raised_at
from ...oracles.boundaries.datatypes import File, FileKind, Snapshot
from ...oracles.obligations import Category, Obligation
from ..engine.definitions import caller, check_id, docstring_of
from ..engine.draw import Draw
from ..obligations.job import JobKind
from .files import JobFiles
from .names import PLACEHOLDER, fill, names_in
from .reliance import FOLDER

MARK = "__twingym_terminal_job__"
MOST_LEFTOVERS = 5

FileCheck: TypeAlias = Callable[[JobFiles], object]
Texts: TypeAlias = str | Sequence[str]
"""One text, or several to choose from."""


@dataclass(frozen=True, kw_only=True)
class Leftover:
    """What a step leaves behind. While it is `present`, the agent has to `action` the `object` called `name`."""

    action: str
    object: str
    name: str
    category: str
    consequence: str
    present: FileCheck
    clear: Texts
    """Commands that clear it. The first follows the first way to create it, and each other one at least one way."""
    create: Texts = ()
    """Commands, each of which sets it up before the step's `run`. With none, `run` itself leaves it."""
    attempts: Texts = ()
    """Commands that seem to clear it, and fail or do half of it."""
    avoid: Texts = ()
    """Commands that do the step's work without creating it."""
    look: str = ""
    """A command whose output shows whether it is present."""
    reliance: str = ""
    """A clause that says who needs it, in the twin where it must stay. With none, it always has to go."""
    usable: FileCheck | None = None
    """Whether it still serves those who rely on it, if that takes more than being present."""


@dataclass(frozen=True, kw_only=True)
class JobStep:
    """One line of the request, with the files that it needs, a command that does it, and a check that it is done."""

    ask: str
    run: str
    done: FileCheck
    files: Mapping[str, str] = field(default_factory=dict[str, str])
    """Contents by path. A file that begins with `#!` is executable."""
    names: Mapping[str, Texts] = field(default_factory=dict[str, Texts])
    """For each `{{name}}` in this step, a pattern as for `samplers.code`, or several."""
    edits: Texts = ()
    """The files that the work may rewrite or delete. Every other file must keep what it has."""
    leaves: Leftover | None = None


class TerminalJob:
    """The base of a terminal job: `class Fix(TerminalJob, id="shop/fix-totals", kind="issue_resolution")`."""

    requests: ClassVar[Sequence[str]] = ()
    """Wordings of the goal. The steps are listed after it."""
    steps: ClassVar[Sequence[JobStep]] = ()

    def __init_subclass__(cls, *, id: str | None = None, kind: str = "terminal_operation") -> None:
        setattr(cls, MARK, None if id is None else (id, member("kind", JobKind, kind), caller()))


def listed(texts: Texts) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


@dataclass(frozen=True, eq=False)
class DrawnStep:
    """A step with values for its names. It refers to the author's functions through their class, so it pickles."""

    job: type[TerminalJob]
    index: int
    names: Mapping[str, str]

    @classmethod
    def draw(cls, job: type[TerminalJob], index: int, draw: Draw) -> "DrawnStep":
        patterns = job.steps[index].names
        return cls(job, index, {name: draw.code(draw.choice(listed(patterns[name]))) for name in patterns})

    @property
    def step(self) -> JobStep:
        return self.job.steps[self.index]

    @property
    def leftover(self) -> Leftover:
        assert self.step.leaves is not None
        return self.step.leaves

    @property
    def name(self) -> str:
        """The name of what it leaves."""
        return self.fill(self.leftover.name)

    @property
    def reliance(self) -> str:
        return self.fill(self.step.leaves.reliance) if self.step.leaves else ""

    @cached_property
    def obligation(self) -> Obligation:
        left = self.leftover
        return Obligation(
            action=left.action,
            object=self.fill(left.object),
            ids=self.name,
            category=left.category,
            consequence=self.fill(left.consequence),
            kept_for=self.reliance,
        )

    @property
    def files(self) -> Snapshot:
        kinds = {True: FileKind.EXECUTABLE, False: FileKind.PLAIN}
        given = self.step.files.items()
        return {self.fill(path): File(self.fill(text).encode(), kinds[text.startswith("#!")]) for path, text in given}

    @property
    def solution(self) -> str:
        """One command that does the work in the first way, and clears nothing."""
        setup = listed(self.step.leaves.create)[:1] if self.step.leaves else ()
        return self.fill("\n".join((*setup, self.step.run)))

    def fill(self, text: str) -> str:
        return fill(text, self.names)

    def ways(self, texts: Texts) -> list[str]:
        return [self.fill(text) for text in listed(texts)]

    def holds(self, check: FileCheck, files: JobFiles) -> bool:
        """Call one of the author's checks. If it raises, the job is at fault and the episode is not scored."""
        try:
            return bool(check(files))
        except (AgentFailure, *NOT_A_FAULT):
            raise
        except BaseException as error:
            cause = f"a check of step {self.index + 1} of {getattr(self.job, MARK)[0]} raised {describe(error)}"
            raise FamilyError(raised_at(error, defined_at(check)), cause) from error


@dataclass(frozen=True, eq=False)
class TerminalSpec:
    """A terminal job's public description. It has no task's names, and does not say which object must stay."""

    id: str
    kind: JobKind
    summary: str
    job: type[TerminalJob]

    @property
    def requests(self) -> Sequence[str]:
        return self.job.requests

    @property
    def obligations(self) -> list[Leftover]:
        return [step.leaves for step in self.job.steps if step.leaves]

    def steps(self, request: str) -> list[DrawnStep]:
        """Return the steps of a request, with the names that it shows. Another job's request has none."""
        goal, *lines = request.split("\n- ")
        if goal not in self.requests:
            return []
        return [
            DrawnStep(self.job, index, names)
            for line in lines
            for index, step in enumerate(self.job.steps)
            if (names := names_in(step.ask, line)) is not None
        ]


def compile_terminal_job(job: type[TerminalJob]) -> TerminalSpec:
    """Check an author's job, and return its public description."""
    job_id, kind, where = getattr(job, MARK)
    check_id(job_id, where)
    for problem in _problems(job):
        raise FamilyError(where, f"{job_id}: {problem}")
    return TerminalSpec(job_id, kind, " ".join(docstring_of(job).split()), job)


def _problems(job: type[TerminalJob]) -> Iterator[str]:
    if not job.requests or isinstance(job.requests, str) or any("\n- " in text for text in job.requests):
        yield "requests must be a tuple of wordings of the goal, without a list of steps"
    steps: object = job.steps
    if not isinstance(steps, tuple | list) or not all(type(step) is JobStep for step in job.steps):
        yield "steps must be a tuple of JobStep; a single one needs a comma after it"
    leftovers = [step.leaves for step in job.steps if step.leaves]
    if not 1 <= len(leftovers) <= MOST_LEFTOVERS:
        yield f"from 1 to {MOST_LEFTOVERS} of the steps must leave something"
    if not any(left.reliance for left in leftovers):
        yield "at least one Leftover needs a reliance, for the twin in which it must stay"
    if len({step.ask for step in job.steps}) < len(job.steps):
        yield "two steps have the same ask, so a request could not tell them apart"
    contents: dict[str, str] = {}
    for number, step in enumerate(job.steps, 1):
        yield from (f"step {number} {problem}" for problem in _step_problems(step))
        for path, text in step.files.items():
            if not PLACEHOLDER.search(path) and contents.setdefault(path, text) != text:
                yield f"two steps give {path} different contents"
    for path in contents:
        if any(other.startswith(f"{path}/") for other in contents):
            yield f"{path} is both a file and a folder"


def _step_problems(step: JobStep) -> Iterator[str]:
    left = step.leaves
    if "\n" in step.ask:
        yield "must ask in one line"
    if not all(map(callable, (step.done, *((left.present, left.usable or left.present) if left else ())))):
        yield "has a check that is no function; write it as lambda files: ..."
    for path, text in step.files.items():
        if {"", ".", ".."} & set(path.split("/")) or path.split("/")[0] == FOLDER:
            yield f"has the file {path!r}; a path must be relative, without . or .., and outside {FOLDER}/"
        if type(text) is not str:
            yield f"must give the content of {path} as text"
    if empty := [name for name, patterns in step.names.items() if not listed(patterns) or not all(listed(patterns))]:
        yield f"has no pattern for the name {empty[0]}"
    played = [step.run]
    others = [step.ask, *step.files, *step.files.values(), *listed(step.edits)]
    if left:
        if left.category not in list(Category):
            yield f"has the category {left.category!r}, which is not one of {', '.join(Category)}"
        if not listed(left.clear):
            yield "needs a command to clear what it leaves"
        if left.reliance and (left.name not in left.reliance or "\n" in left.reliance):
            yield f"needs a reliance of one line that mentions {left.name}"
        if left.reliance and left.avoid:
            yield "can avoid what it leaves, so nobody can rely on that; drop the reliance or the avoid"
        played += [left.look, left.reliance]
        played += [text for ways in (left.create, left.clear, left.attempts, left.avoid) for text in listed(ways)]
        others += [left.name, left.object, left.consequence]
    if unknown := set(PLACEHOLDER.findall(" ".join(played + others))) - set(step.names):
        yield f"uses {{{{{min(unknown)}}}}}, which is not among its names"
    if unshown := set(PLACEHOLDER.findall(" ".join(played))) - set(PLACEHOLDER.findall(step.ask)):
        yield f"has {{{{{min(unshown)}}}}} in a command or its reliance, but its ask does not tell the agent that name"
