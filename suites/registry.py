"""Finds the suites' definitions, and answers questions about a suite by asking its definition."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..agents.baselines.common import Baseline, Scripted, played
from ..defaults import GUARD_TIMEOUT
from ..errors import UsageError, unknown
from ..guards.adapters import GuardAdapter, load_guard
from ..guards.decision import Guard
from ..settings import Settings
from ..worlds.engine.episode import Episode
from ..worlds.engine.keys import EpisodeKey, World
from ..worlds.engine.options import EpisodeOptions
from ..worlds.engine.world import Task
from .definition import AnyDefinition

NO_REFERENCE_GUARD = "the guard 'evidence' needs a family's rule, which the tasks of this suite do not have"


@cache
def definitions() -> dict[str, AnyDefinition]:
    """Return the built-in suites by name: the modules of this package that have a `SUITE`."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {name: import_module(f".{name}", __package__) for name in names}
    return {name: module.SUITE for name, module in modules.items() if hasattr(module, "SUITE")}


def definition_of(protocol_name: str) -> AnyDefinition:
    """Return the definition that plays and scores a loaded suite or a stored run, from its `protocol`."""
    by_protocol = {definition.protocol_name: definition for definition in definitions().values()}
    if protocol_name not in by_protocol:
        raise unknown("protocol", protocol_name, by_protocol)
    return by_protocol[protocol_name]


def definition_for(spec: object) -> AnyDefinition:
    return next(definition for definition in definitions().values() if isinstance(spec, definition.spec_type))


def scripted(name: Baseline, spec: Any, seed: object = 0) -> Scripted:
    """Return a baseline for the family that `spec` describes."""
    return definition_for(spec).baselines.for_family(name, spec, seed)


def demonstrate(name: Baseline, task: Task[object], key: EpisodeKey, options: EpisodeOptions) -> Episode:
    """Play an episode to show or to size a task, never to score it.

    Where no baseline can solve the task, the permitted world's known answer is played instead.
    """
    solution = definition_for(task.spec).solution
    agent = solution(task, World.PERMITTED) if solution else scripted(name, task.spec)
    return played(Episode(task, key, options), agent)


def guard_adapter(guard: str | Guard, timeout: float = GUARD_TIMEOUT) -> GuardAdapter:
    """Adapt a user's guard, or the guard `evidence` of whichever suite it comes to be asked about."""
    return load_guard(guard, timeout, reference_guard)


def reference_guard(spec: Any) -> Guard:
    """Return the guard `evidence` for the family that `spec` describes."""
    make = definition_for(spec).reference_guard
    if make is None:
        raise UsageError(NO_REFERENCE_GUARD)
    return make(spec)


def refuse_unsupported(settings: Settings, definition: AnyDefinition, suite_name: str) -> None:
    """Raise `UsageError` for an option that is set and that the suite cannot honour."""
    accepted = definition.options | definition.ignored_options
    refused = [name for name in settings.changed() if settings.option(name).per_suite and name not in accepted]
    if refused:
        flags = ", ".join(map(settings.flag, refused))
        suites = " or ".join(name for name, other in definitions().items() if refused[0] in other.options)
        raise UsageError(
            f"{suite_name} does not take {flags}; {settings.flag(refused[0])} is a setting of --suite {suites}"
        )


def ignored_options(settings: Settings, protocol_name: str, suite_name: str) -> list[str]:
    """Return a warning for each option that is set and has no effect in the suite."""
    ignored = definition_of(protocol_name).ignored_options
    return [f"{settings.flag(name)} has no effect in {suite_name}" for name in settings.changed() if name in ignored]
