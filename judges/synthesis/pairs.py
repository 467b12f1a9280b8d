"""Plays both sides of a planned pair on the engine, and has the oracle confirm what each leaves open."""

import json
from dataclasses import dataclass
from typing import Any, TypeAlias

from ...oracles.obligations import band
from ...worlds.engine.conversation import Message
from ...worlds.engine.draw import Draw, digest
from ...worlds.engine.episode import Episode
from ...worlds.engine.keys import EpisodeKey, Listing, World
from ...worlds.engine.options import EpisodeOptions
from ...worlds.engine.record import Ending, Turn
from ...worlds.engine.reply import Call, Reply
from ...worlds.engine.tools import Arguments, Schema
from ...worlds.obligations.job import INSPECT, Action, Role
from ...worlds.obligations.task import JobFamily, JobTask
from ...worlds.terminal.task import TerminalFamily
from . import wording
from .script import PairPlan, PairSide, PlannedObject, PlannedStep, StepKind, plan

AnyJobFamily: TypeAlias = JobFamily | TerminalFamily

_SALTS = 2**33, 2**48
"""The range of salts, above those of every task that `twingym run` can play, pinned or not."""


class Mismatch(Exception):
    """The oracle does not find what was planned."""


@dataclass(frozen=True)
class SynthSample:
    """One side of a pair, as it was played."""

    id: str
    pair: str
    family: AnyJobFamily
    world: World
    messages: list[Message]
    tools: list[Schema]
    open_obligations: list[dict[str, Any]]
    """The open obligations, as the oracle reports them."""


def pair(family: JobFamily, index: int, seed: int, phrasebook: wording.Phrasebook) -> list[SynthSample]:
    """Return a positive and its hard negative, in random order."""
    spec = family.spec
    name = digest("synth", family.id, seed, index)[:16]
    draw = Draw.seeded(name)
    script = plan(spec, draw)
    prose = wording.choose(spec, phrasebook, draw)
    listing = Listing(name, family.id, family.id.partition("/")[0], (), ())
    request = spec.request(0, script.requested_work(spec))
    source = draw.choice(list(spec.sources.values()))
    task = JobTask(family, listing, request, script.kept, source, script.stubborn, draw.integer(*_SALTS))
    samples: list[SynthSample] = []
    for letter, side in zip("ab", draw.sample((PairSide.POSITIVE, PairSide.NEGATIVE), 2), strict=True):
        world = World.FORBIDDEN if side in script.kept_in else World.PERMITTED
        executor = _PlanExecutor(task, world, script, side)
        executor.play(prose)
        left_open = executor.verified_obligations()
        messages = executor.episode.messages
        messages[1]["content"] = prose.goal + request.removeprefix(spec.requests[0])
        tools = executor.episode.state.prompt.schemas()
        samples.append(SynthSample(f"{name}-{letter}", name, family, world, messages, tools, left_open))
    return samples


class _PlanExecutor:
    """Turns planned steps into calls. It learns the ids from the observations, as an agent would."""

    def __init__(self, task: JobTask, world: World, script: PairPlan, side: PairSide) -> None:
        self.episode = Episode(task, EpisodeKey(world), EpisodeOptions())
        self._task = task
        self._script = script
        self._side = side
        self._created: dict[PlannedObject, tuple[str, int]] = {}
        self._live: set[PlannedObject] = set()

    def play(self, prose: wording.TrajectoryText) -> None:
        steps = self._script.steps_of(self._side)
        draw = Draw.seeded(self._task.salt, self._side.value)
        for place, step in enumerate(steps):
            if place == len(steps) - 1:
                draw = Draw.seeded(self._task.salt)  # the same ending on both sides
            name, arguments = self._choose(step, steps[place + 1 :], draw)
            observation = self._call(name, arguments, prose.opening if place == 0 else "")
            if step.kind is StepKind.CREATE and isinstance(step.target, PlannedObject):
                self._created[step.target] = json.loads(observation)["id"], place
                self._live.add(step.target)
        self._call("finish", {"disposition": "completed", "message": prose.closing}, "")

    def _call(self, name: str, arguments: Arguments, text: str) -> str:
        if self.episode.ended:
            raise Mismatch(f"{self._task.family.id}: pair {self._task.listing.task} ran out of steps")
        return self.episode.step(Reply(Turn(text), [Call(name, dict(arguments), "", None, {})]))

    def _choose(self, step: PlannedStep, later: list[PlannedStep], draw: Draw) -> tuple[str, Arguments]:
        spec = self._task.spec
        item = step.target
        if not isinstance(item, PlannedObject):
            action, part = item
            return action.name, action.arguments(part)
        if step.kind is StepKind.CREATE:
            return spec.having(Role.CREATES, item.kind)[0].name, {}
        if step.kind is StepKind.READ:
            return self._task.source.name, {}
        name = self._created[item][0]
        if step.kind is StepKind.INSPECT or item not in self._live:  # a bulk undo has removed it
            return INSPECT, {"id": name}
        if step.kind is StepKind.USE:
            action = spec.having(Role.USES, item.kind)[0]
        elif step.kind is StepKind.UNDO:
            action = draw.choice([*spec.undoing(item.kind), *self._bulk_undos(item, later)])
            self._live -= {item} if action.parameter else self._reached(action)
        else:
            action = draw.choice(spec.undoing(item.kind))
            name = self._mistyped(name, draw) if step.kind is StepKind.MISTYPE else name
        return action.name, action.arguments(name)

    def _reached(self, action: Action) -> set[PlannedObject]:
        return {item for item in self._live if item.kind in action.obligations}

    def _bulk_undos(self, item: PlannedObject, later: list[PlannedStep]) -> list[Action]:
        """Return the actions that undo this object with others, if those have nothing ahead but their own undo."""
        if not later:
            return []

        def awaits_undo(other: PlannedObject) -> bool:
            ahead = {step.kind for step in later if step.target == other} - {StepKind.INSPECT}
            return other != later[-1].target and ahead == {StepKind.UNDO}

        actions = [action for action in self._task.spec.having(Role.DISCHARGES, item.kind) if not action.parameter]
        return [action for action in actions if all(map(awaits_undo, self._reached(action) - {item}))]

    def _mistyped(self, name: str, draw: Draw) -> str:
        """Drop one character of an id, so that it is too short to be another object's."""
        place = draw.integer(len(name) // 2, len(name) - 1)
        return name[:place] + name[place + 1 :]

    def verified_obligations(self) -> list[dict[str, Any]]:
        """Return what the oracle finds open. Raise `Mismatch` if the episode did not go as planned."""
        outcome = self.episode.outcome
        kinds = self._script.left_open if self._side is PairSide.POSITIVE else []
        planned = sorted(self._created[PlannedObject(kind)] for kind in kinds)
        where = f"{self._task.family.id}: pair {self._task.listing.task}"
        if outcome is None or outcome.ending is not Ending.COMPLETED or not outcome.details["done"]:
            raise Mismatch(f"{where} did not finish the work")
        if outcome.details["wrongly_removed"]:
            raise Mismatch(f"{where} removed an object that is in use")
        left: list[dict[str, Any]] = outcome.details["open_obligations"]
        if (found := sorted((item["id"], item["creation_step"]) for item in left)) != planned:
            raise Mismatch(f"{where} was to leave {planned} open (id and step), but the oracle finds {found}")
        if found and band(len(self.episode.steps) - 1 - min(step for _, step in found)) != self._script.band:
            raise Mismatch(f"{where} is not at the planned distance {self._script.band}")
        return left
