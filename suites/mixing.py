"""Loads the tasks of a mix, whose suites, families and sizes take the place of an env's own."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import UsageError
from ..settings import Settings
from ..worlds.engine.suite import TaskSelection
from ..worlds.gym.mix import Mix
from ..worlds.gym.task_pool import Mixed, SuiteName
from .loader import load_suite, select_tasks
from .registry import definition_of, definitions


def mixed_tasks(own_suite: SuiteName, settings: Settings, mix: Mix) -> Mixed[TaskSelection]:
    """An option or a glob goes to the suites that have it, and is refused if none does."""
    if mix.size:
        settings = settings.model_copy(update={"sizes": tuple(mix.size)})
    by_suite = _settings_by_suite(mix.suite or [own_suite], settings)
    if settings.family and len(by_suite) > 1 and not mix.family:
        by_suite = _with_own_families(by_suite, settings.family)
    globs = _globs_by_suite(by_suite, mix.family)

    def tasks(suite: SuiteName, glob: str | None, size: int | None) -> TaskSelection:
        changes: dict[str, Any] = {"family": glob} if mix.family else {}
        chosen = by_suite[suite].model_copy(update=changes | ({"sizes": (size,)} if size else {}))
        return select_tasks(load_suite(suite, chosen), chosen)

    return {
        suite: {
            glob: {size: tasks(suite, glob, size) for size in (own.sizes and mix.size) or [None]}
            for glob in globs[suite] or [None]
        }
        for suite, own in by_suite.items()
    }


def _settings_by_suite(suites: Collection[SuiteName], settings: Settings) -> dict[SuiteName, Settings]:
    """Take from each suite's settings the options that only others have. Loading refuses those that none has."""
    if len(suites) == 1:
        return dict.fromkeys(suites, settings)
    given = {name for name in settings.changed() if settings.option(name).per_suite}
    taken = {suite: given & _options_of(suite) for suite in suites}
    of_any = set[str]().union(*taken.values())
    return {
        suite: settings.model_copy(update={name: Settings.model_fields[name].default for name in of_any - own})
        for suite, own in taken.items()
    }


def _with_own_families(by_suite: dict[SuiteName, Settings], family: str) -> dict[SuiteName, Settings]:
    """Give each suite those of the comma-separated globs that name its families."""
    globs = _globs_by_suite(by_suite, [glob.strip() for glob in family.split(",")])
    for suite, own in globs.items():
        if not own:
            raise UsageError(f"the mix draws from {suite}, but the family {family!r} names none of its families")
    return {suite: by_suite[suite].model_copy(update={"family": ",".join(own)}) for suite, own in globs.items()}


def _options_of(suite: SuiteName) -> frozenset[str]:
    return (definitions().get(str(suite)) or definition_of(load_suite(suite).protocol)).options


def _globs_by_suite(by_suite: dict[SuiteName, Settings], globs: Collection[str]) -> dict[SuiteName, list[str]]:
    found: dict[SuiteName, list[str]] = {name: [] for name in by_suite}
    suites = {name: load_suite(name, settings) for name, settings in by_suite.items()} if globs else {}
    for glob in globs:
        for name, suite in suites.items():
            with suppress(UsageError):
                suite.matching(glob)
                found[name].append(glob)
        if all(glob not in matched for matched in found.values()):
            families = {key: family for suite in suites.values() for key, family in suite.families.items()}
            replace(next(iter(suites.values())), families=families).matching(glob)  # which names the nearest
    return found
