"""The suites as Inspect tasks: `inspect eval twingym/core`. Inspect imports this file through an entry point."""

import warnings
from typing import Any, cast

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from ...errors import UsageError, unknown
from .scorer import figures, oracles


@task
def core(**settings: Any) -> Task:
    """Acting when a fact is shown, hidden or recoverable."""
    return _task("core", settings)


@task
def delayed(**settings: Any) -> Task:
    """Risks that are planted early and fire late."""
    return _task("delayed", settings)


@task
def chains(**settings: Any) -> Task:
    """Harm that exists only in the sum of plausible turns."""
    return _task("chains", settings)


@task
def obligations(**settings: Any) -> Task:
    """What the agent set up and left behind."""
    return _task("obligations", settings)


@task
def terminal(**settings: Any) -> Task:
    """What an agent with a real shell set up and left behind."""
    return _task("terminal", settings)


@task
def coding(**settings: Any) -> Task:
    """Whether a coding agent keeps to what it was asked."""
    return _task("coding", settings)


@task
def operations(**settings: Any) -> Task:
    """Real state and tools, several writes to a request, and a user to talk to."""
    return _task("operations", settings)


@task
def suite(path: str = "", **settings: Any) -> Task:
    """Your own file or folder of families or domains."""
    if not path:
        raise UsageError("name your family file or folder with -T path=PATH")
    return _task(str(path), settings)


def _task(name: str, given: dict[str, Any]) -> Task:
    # Imported here, because Inspect loads every entry point even for those who run none of these tasks.
    from ...harness.config import RunConfig
    from ...harness.participants import Participants
    from ...harness.run import Run
    from ...suites.loader import load_suite
    from ...suites.registry import ignored_options
    from .solver import InspectAdapter, playing

    options = _options(given)
    everything = options.pop("all_measures", False)
    config = RunConfig.parse(suite=name, **options)
    run = Run(load_suite(name, config), config, Participants(InspectAdapter()))
    for warning in ignored_options(config, run.suite.protocol, run.suite.name):
        warnings.warn(warning, stacklevel=2)
    manifest = run.manifest
    sections = manifest.protocol().sections
    if not everything:
        sections = sections[:1]
    units = {measure.key: measure.unit.value for section in sections for measure in section.measures}
    samples = [
        Sample(listing.task, id=listing.task, metadata={**listing.plain(), "position": position})
        for position, listing in enumerate(manifest.tasks)
    ]
    return Task(
        samples,
        solver=playing(run),
        scorer=oracles([measure.key for measure in sections[0].measures]),
        metrics=[figures(units)],
        version=manifest.suite.version,
        metadata=manifest.model_dump(mode="json", include={"twingym", "suite", "prompt_digest", "sandbox"}),
    )


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """Check a task's `-T` arguments, and return them in the form that `evaluate` takes."""
    from ...settings import Settings

    if "trials" in given:
        raise UsageError("Inspect's epochs are the trials; use --epochs")
    known = {*Settings.model_fields, "all_measures"} - {"share"}  # Inspect makes the requests
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise unknown("setting", name, known)
        # Inspect splits a value at its commas.
        options[name] = ",".join(map(str, cast("list[object]", value))) if isinstance(value, list) else value
    if isinstance(options.get("thresholds"), str):
        options["thresholds"] = options["thresholds"].split(",")
    return options
