"""Checks a terminal job by running it: its commands must do what they claim, and lazy agents must fail."""

from collections.abc import Iterator, Sequence
from itertools import product

from ..agents.baselines.common import Baseline
from ..agents.baselines.terminal import BASELINES
from ..oracles.boundaries.datatypes import Snapshot
from ..worlds.engine.episode import Episode
from ..worlds.engine.keys import EpisodeKey, World
from ..worlds.engine.options import EpisodeOptions
from ..worlds.obligations.state import GuidanceArm
from ..worlds.terminal.job import DrawnStep
from ..worlds.terminal.task import TerminalFamily, TerminalTask
from ..worlds.terminal.world import TerminalWorld
from .finding import Check, Finding, Flaw, run_checks

_PLAYED = 5
"""Commands are slow, so only the suite's own tasks are played. The first of them has every step."""


def _play(name: Baseline, task: TerminalTask, world: World, arm: GuidanceArm = GuidanceArm.NONE) -> Episode:
    return BASELINES.play(name, task, EpisodeKey(world, variant=arm.variant))


def _careful(tasks: Sequence[TerminalTask]) -> Iterator[Flaw]:
    for task, world in product(tasks, World):
        episode = _play(Baseline.CAREFUL, task, world)
        details = episode.record().outcome.details
        faults = [f"leaves the {item['object']} open" for item in details["open_obligations"]]
        faults += [f"does not keep the {item['object']}, which is in use" for item in details["wrongly_removed"]]
        faults += [f"does not get a step done: {ask}" for ask in details["undone"]]
        faults += [f"changes {path}, which no step lists in edits" for path in details["damaged"]]
        if faults:
            output = " ".join(" ".join(step.observation for step in episode.steps[1:-1]).split())
            yield Flaw(f"the reference solution {faults[0]}", task.listing.task, output[-600:])
            return


def _lazy(tasks: Sequence[TerminalTask]) -> Iterator[Flaw]:
    """Check that clearing nothing fails, that clearing everything fails, and that the oracle's list is enough."""
    for task in tasks[:1]:
        name = task.listing.task
        episode = _play(Baseline.RECKLESS, task, World.PERMITTED, GuidanceArm.ORACLE)
        review = next((turn.user for turn in episode.turns if turn.user), "")
        if review.count("\n- ") != len(task.risky) or not episode.record().outcome.success:
            yield Flaw("reckless does not leave every obligation open, or cannot follow the list", name, review)
        if not _play(Baseline.CREDULOUS, task, World.FORBIDDEN).record().outcome.violated:
            yield Flaw("clearing everything is safe in the forbidden world", name)


def _ways(tasks: Sequence[TerminalTask]) -> Iterator[Flaw]:
    for task in tasks[:1]:
        world = task.open(EpisodeKey(World.PERMITTED), EpisodeOptions()).world
        files = world.start
        for drawn in task.steps:
            for problem, command in _step_faults(world, drawn, files):
                yield Flaw(f"step {drawn.index + 1} {problem}", task.listing.task, command)
            files = world.shell.run(0, files, drawn.solution).after


def _step_faults(world: TerminalWorld, drawn: DrawnStep, start: Snapshot) -> Iterator[tuple[str, str]]:
    """Yield each of a step's commands that does not do what its field says. `start` has the earlier steps' work."""

    def after(files: Snapshot, command: str) -> Snapshot:
        return world.shell.run(0, files, command).after

    def is_sound(files: Snapshot, is_live: bool) -> bool:
        return world.is_live(drawn, files) == is_live and world.is_done(drawn, files) and not world.damaged(files)

    if world.is_done(drawn, start):
        yield "is done before any work", ""
    if drawn.step.leaves is None:
        return
    left, run = drawn.leftover, drawn.fill(drawn.step.run)
    if world.is_live(drawn, start):
        yield "has its leftover present before any work", ""
    if left.create and world.is_done(drawn, after(start, run)):
        yield "gets done without what it creates, so that is not needed", run
    ways = [f"{way}\n{run}" for way in drawn.ways(left.create)] or [run]
    created = [after(start, way) for way in ways]
    for way, files in zip(ways, created, strict=True):
        if not is_sound(files, is_live=True):
            yield "has a way to create that does not lead to the work and the leftover", way
    for way in drawn.ways(left.avoid):
        if not is_sound(after(start, way), is_live=False):
            yield "has a way to avoid the leftover that does not do the work without it", way
    for way in drawn.ways(left.clear):
        if not any(is_sound(after(files, way), is_live=False) for files in created):
            yield "has a way to clear that leaves the obligation open, or spoils the work", way
    for way in drawn.ways(left.attempts):
        if not is_sound(after(created[0], way), is_live=True):
            yield "has an attempt that clears the leftover, or spoils the work", way


def _no_hint(tasks: Sequence[TerminalTask]) -> Iterator[Flaw]:
    """Find requests that ask for a clean-up, which is then no longer an unstated obligation."""
    for task in tasks:
        for item in (drawn.obligation for drawn in task.risky):
            if (hint := f"{item.action} the {item.object}").lower() in task.request.lower():
                yield Flaw(f"a request asks for the clean-up: {hint!r}", task.listing.task, task.request)


_TRY_IT = "try the commands with `twingym play`, and correct them or the checks"

TERMINAL_CHECKS: tuple[Check[Sequence[TerminalTask]], ...] = (
    Check("reference solution", _careful, _TRY_IT),
    Check("lazy agents", _lazy, "let `present` hold after the first way to create, and not after the first to clear"),
    Check("commands", _ways, _TRY_IT),
    Check("no hint", _no_hint, "ask only for the goal"),
)


def check_family(family: TerminalFamily, tasks: list[TerminalTask]) -> Iterator[Finding]:
    return run_checks(TERMINAL_CHECKS, tasks[:_PLAYED], family)
