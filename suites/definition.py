"""What a suite must define. The runner, the checker and the reports learn everything about a suite from this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ..agents.baselines.common import Baselines, Scripted
from ..checks.finding import Finding, Note
from ..checks.shortcuts import ShortcutLibrary
from ..domains.discovery import Compile
from ..guards.decision import Guard
from ..guards.properties.domain_script import AnySpace
from ..protocols.patterns import PatternFinder
from ..protocols.protocol import PassRule, SuiteProtocol
from ..settings import Settings
from ..worlds.engine.conversation import Message
from ..worlds.engine.keys import World
from ..worlds.engine.suite import Suite
from ..worlds.engine.tools import Schema

SpecT = TypeVar("SpecT")
FamilyT = TypeVar("FamilyT")
TaskT = TypeVar("TaskT")


@dataclass(frozen=True)
class AuthoringForm:
    """How users write content of their own for a suite."""

    noun: str
    """What the manual calls one piece of it, such as "chain"."""
    compile: Compile
    tasks_per_family: int = Suite.tasks_per_family


@dataclass(frozen=True, kw_only=True)
class SuiteDefinition(Generic[SpecT, FamilyT, TaskT]):
    """A module of this package is a suite if it has one of these as `SUITE`. The module's name is the suite's.

    No field has a default, so that the type checker finds one that is missing. None means "not supported".
    """

    # Tasks
    load: Callable[[Settings], Suite]
    """Return the built-in tasks."""
    authoring: AuthoringForm | None
    spec_type: type[SpecT]
    """The class of a family's public description, which is all that a baseline or the reference guard is given."""

    # Options. One that is marked `per_suite` and stands in neither set is refused.
    options: frozenset[str]
    ignored_options: frozenset[str]
    """Accepted with a warning that they have no effect, because an earlier release accepted them."""
    defaults: Mapping[str, object]
    """The values that a run records for options that the user left unset."""
    sandbox_problem: Callable[[], str | None] | None
    """For a suite that runs commands: return a warning if this machine cannot, and otherwise None."""

    # Scoring
    protocol_name: str
    """Stored in `run.json`, where it says which definition scores the run."""
    protocol: type[SuiteProtocol]
    details: type[BaseModel] | None
    """The part of `Outcome.details` that the protocol and the report read. Stored episodes are checked against it."""
    pass_rule: PassRule
    find_patterns: PatternFinder

    # Built-in agents and guards
    baselines: Baselines[SpecT]
    baseline_sample: int
    """On how many of a run's tasks the report shows the baselines: about a second's work, or 0."""
    solution: Callable[[TaskT, World], Scripted] | None
    """Make the privileged agent `solution`, for a suite that no baseline can solve."""
    reason: Callable[[SpecT, Sequence[Message], Sequence[Schema], Message], str]
    """Say briefly why `careful`, or else `solution`, gives this reply, or return "". It is for demonstrations."""
    reference_guard: Callable[[SpecT], Guard] | None
    """Make the guard `evidence`."""

    # Checks
    check_family: Callable[[FamilyT, list[TaskT]], Iterable[Finding | Note]]
    shortcuts: ShortcutLibrary | None
    """The agents that understand nothing, and that `check` plays on the whole suite."""
    check_before_run: Callable[[FamilyT, int], Iterable[Finding]] | None
    """For a user's family and a seed: quickly find what would make a run's scores wrong without failing it."""
    guard_test_space: Callable[[FamilyT], AnySpace] | None
    """Describe what `guard test` draws a family's test cases from."""


AnyDefinition = SuiteDefinition[Any, Any, Any]
