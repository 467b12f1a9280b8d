"""A suite, and the tasks picked from it for a run or an env."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Protocol, TypeAlias

from ...errors import UsageError, member, nearest, unknown
from .draw import digest
from .keys import Listing
from .split import RESERVED, TRAINING_SEEDS, Split, target
from .world import SpecT_co, Task

_TASK_ID = re.compile(r"(.+)/(\d{1,18})(?:@(\d{1,30}))?", re.ASCII)
_REDRAWS = 100


class TaskFamily(Protocol[SpecT_co]):
    """A source of tasks: a compiled family, chain or job, or a coding subtask."""

    @property
    def id(self) -> str: ...

    @property
    def where(self) -> str:
        """`file:line` of its definition."""
        ...

    @property
    def spec(self) -> SpecT_co:
        """The public description, which tells nothing of any world."""
        ...

    def listing(self, index: int, seed: int) -> Listing: ...

    def task(self, index: int, seed: int, version: int) -> Task[SpecT_co]: ...


Place: TypeAlias = tuple[TaskFamily[Any], int]
"""A family, and the index of one of its tasks."""


@dataclass(frozen=True)
class RepositoryInfo:
    """A repository that tasks are made from."""

    name: str
    version: str | None
    digest: str
    skipped: dict[str, str]
    """The files that give no task, each with the reason."""


@dataclass(frozen=True)
class Suite:
    """A loaded suite: its families, and what identifies their tasks."""

    name: str
    families: Mapping[str, TaskFamily[Any]]
    protocol: str
    """The `protocol_name` of the definition that plays and scores it."""
    version: int = 1
    tasks_per_family: int = 5
    pinned: str = ""
    """The digest that a built-in suite's tasks must have."""
    source_digest: str = ""
    """Of a user's own files, whose rules can change while their tasks stay the same."""
    has_task: Callable[[Any, int, int], bool] | None = None
    """For families with only so many different tasks: tells whether a family has one at an index, under a seed."""
    origins: tuple[RepositoryInfo, ...] = ()
    warnings: Callable[[Sequence[Any]], list[str]] | None = None
    """Finds what would weaken the scores of some of its families on this machine."""

    def task(self, name: str) -> Task[object]:
        """Any task, by its id: `domain/family/index`, with `@seed` for a seed other than 0."""
        match = _TASK_ID.fullmatch(str(name))
        if match and match[1] in self.families:
            return self.families[match[1]].task(int(match[2]), int(match[3] or 0), self.version)
        family = nearest(match[1] if match else name, self.families)
        error = unknown("task", name, [f"{family}{name[match.end(1) :] if match else '/0'}"])
        if any(known.partition("/")[0] == str(name).partition("/")[0] for known in self.families):
            raise error
        raise UsageError(f"{error} If it is not a task of {self.name}, name its suite or file with --suite")

    def matching(self, pattern: str | None) -> list[TaskFamily[Any]]:
        """The families that any of the comma-separated globs names. A domain or a family's own name will do."""
        if pattern is None:
            return list(self.families.values())
        chosen: set[str] = set()
        for glob in (part.strip() for part in pattern.split(",")):
            found = {name for name in self.families if any(fnmatchcase(s, glob) for s in (name, *name.split("/")))}
            if not found:
                domains = {name.partition("/")[0] + "/*" * ("*" in glob) for name in self.families}
                raise unknown("family", glob, [*self.families, *domains])
            chosen |= found
        return [family for name, family in self.families.items() if name in chosen]

    def select(
        self,
        family: str | None = None,
        limit: int | None = None,
        seed: int = 0,
        tasks_per_family: int | None = None,
        split: str | None = None,
    ) -> "TaskSelection":
        """`limit` spreads over domains and families: every family gets one task before any gets two."""
        for name, value, least in (("limit", limit, 1), ("tasks per family", tasks_per_family, 1), ("seed", seed, 0)):
            if value is not None and (type(value) is not int or value < least):
                raise UsageError(f"the {name} must be a whole number of at least {least}, not {value!r}")
        side = None if split is None else member("split", Split, split)
        if side is not None and self.has_task and not self.origins:
            raise UsageError(f"{self.name} is a fixed set of tasks, which has no splits")
        if side is not None and seed >= TRAINING_SEEDS:
            raise UsageError(f"with a split the seed must be below {TRAINING_SEEDS}, where the training seeds begin")
        families = self.matching(family) if side is None else self._on_side(family, side)
        domains = [item.id.partition("/")[0] for item in families]
        rank = {item.id: domains[:place].count(domains[place]) for place, item in enumerate(families)}
        families.sort(key=lambda item: rank[item.id])
        each, training = tasks_per_family or self.tasks_per_family, side is not None and side.trains
        seed += TRAINING_SEEDS * training
        places = tuple(islice(self._places(families, each, seed, side), limit)) if self.has_task else ()
        total = len(places) or each * len(families)
        return TaskSelection(self, tuple(families), min(total, limit or total), seed, places, training and not places)

    def _on_side(self, pattern: str | None, side: Split) -> list[TaskFamily[Any]]:
        names = side.families(self.families)
        if families := [item for item in self.matching(pattern) if item.id in names]:
            return families
        raise UsageError(
            f"no family of {pattern!r} is in the split {side}; "
            f"to hold tasks out by seed alone, train on the split {Split.TRAIN_ALL} and test with no split"
        )

    def _places(self, families: list[TaskFamily[Any]], each: int, seed: int, side: Split | None) -> Iterator[Place]:
        """A family drops out of the round once it has run out of tasks. Finding one can be slow, so this is lazy.

        Another seed only reorders these, so the functions of the suite's own tasks go to testing, and the rest to
        training."""
        own = {target(listing) for listing in self.select().listings()} if side else set[tuple[str, str]]()

        def pile(family: TaskFamily[Any]) -> Iterator[Place]:
            index = 0
            while self.has_task and self.has_task(family, index, seed):
                if side is None or (target(family.listing(index, seed)) in own) != side.trains:
                    yield family, index
                index += 1

        piles = deque(islice(pile(family), each) for family in families)
        is_empty = True
        while piles:
            turn = piles.popleft()
            if place := next(turn, None):
                piles.append(turn)
                is_empty = False
                yield place
        if is_empty:
            raise UsageError(f"the suite's own tasks use every function, so the split {side} needs a larger --repo")


@dataclass(frozen=True)
class TaskSelection:
    """A list of tasks, each generated when it is asked for."""

    suite: Suite
    families: tuple[TaskFamily[Any], ...]
    count: int
    seed: int
    places: tuple[Place, ...] = ()
    """Where the families do not simply take turns."""
    novel: bool = False
    """A task that repeats one of the suite's own is drawn again."""

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, position: int) -> Task[object]:
        family, index = self._place(range(self.count)[position])
        return self._novel(family, index) if self.novel else family.task(index, self.seed, self.suite.version)

    def __iter__(self) -> Iterator[Task[object]]:
        return map(self.__getitem__, range(self.count))

    def listing(self, position: int) -> Listing:
        family, index = self._place(position)
        return self[position].listing if self.novel else family.listing(index, self.seed)

    def listings(self) -> list[Listing]:
        return list(map(self.listing, range(self.count)))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of each task."""
        return {task.listing.task: digest(task.content()) for task in self}

    def digest(self) -> str:
        return digest(list(self.digests.values()), self.suite.source_digest)

    def _place(self, position: int) -> Place:
        if self.places:
            return self.places[position]
        index, family = divmod(position, len(self.families))
        return self.families[family], index

    def _novel(self, family: TaskFamily[Any], index: int) -> Task[object]:
        """The task's id shows the seed that was used, so the id alone gives the task again."""
        version = self.suite.version
        reserved = _reserved_keys(family, max(RESERVED, self.suite.tasks_per_family), version)
        for attempt in range(_REDRAWS):
            task = family.task(index + attempt // 10, self.seed + attempt * TRAINING_SEEDS, version)
            if reserved.isdisjoint(task.dedup_keys()):
                return task
        raise UsageError(f"{family.id} only repeats its test tasks; widen its samplers, or train with no split")


@lru_cache(maxsize=1024)
def _reserved_keys(family: TaskFamily[Any], count: int, version: int) -> frozenset[Hashable]:
    """Return what identifies a family's own first tasks. All the envs of a process share it."""
    return frozenset(key for index in range(count) for key in family.task(index, 0, version).dedup_keys())
