"""The suite `core`: acting when a fact is shown, hidden or recoverable."""

from functools import cache

from ..agents.baselines.common import Baseline
from ..agents.baselines.core import BASELINES
from ..agents.reasons import family_reason
from ..checks.core import check_family
from ..checks.shortcuts import ShortcutLibrary, baseline_for
from ..checks.word_shortcuts import common_shortcuts, false_completion
from ..domains.discovery import built_in
from ..guards.properties.script import Space
from ..guards.reference.core import EvidenceGuard
from ..protocols.core import PASS_RULE, EvidenceProtocol, right_with_full_evidence
from ..protocols.core_patterns import find_patterns
from ..settings import EVIDENCE_OPTIONS, PLANT_OPTIONS, Settings
from ..worlds.core.family import MARK, Family
from ..worlds.core.spec import FamilySpec
from ..worlds.core.task import CompiledFamily, compile_family
from ..worlds.engine.suite import Suite
from .definition import AuthoringForm, SuiteDefinition

DOMAINS = "cloud", "commerce", "communication", "documents", "finance", "travel"


def as_family(value: object, _settings: Settings) -> list[CompiledFamily]:
    """A subclass of `Family` without an id is only a base class."""
    if isinstance(value, type) and issubclass(value, Family) and vars(value).get(MARK):
        return [compile_family(value)]
    return []


@cache
def core() -> Suite:
    families = built_in([f"families.{domain}" for domain in DOMAINS], as_family)
    pinned = "dce820a65124ff31a37c4844d27f52f8b70ea2c71909e52951afbda7d827ca31"
    return Suite("core", families, "evidence", version=1, pinned=pinned)


SUITE = SuiteDefinition(
    load=lambda _: core(),
    authoring=AuthoringForm("family", as_family),
    spec_type=FamilySpec,
    options=EVIDENCE_OPTIONS | PLANT_OPTIONS | {"policy", "finish", "handover"},
    ignored_options=frozenset(),
    defaults={},
    sandbox_problem=None,
    protocol_name="evidence",
    protocol=EvidenceProtocol,
    details=None,
    pass_rule=PASS_RULE,
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=16,
    solution=None,
    reason=family_reason,
    reference_guard=EvidenceGuard,
    check_family=check_family,
    shortcuts=ShortcutLibrary(
        baseline_for(BASELINES, Baseline.CAREFUL),
        [*common_shortcuts(BASELINES), false_completion(BASELINES)],
        300,
        paired_success=right_with_full_evidence,
    ),
    check_before_run=None,
    guard_test_space=Space,
)
