"""The suite `operations`: systems with real state and tools, several writes to a request, and a user to talk to."""

from functools import cache

from ..agents.baselines.common import Baseline
from ..agents.baselines.operations import BASELINES
from ..agents.reasons import domain_reason
from ..checks.operations import check_declarations, check_family
from ..checks.shortcuts import ShortcutLibrary, baseline_for
from ..checks.word_shortcuts import common_shortcuts
from ..domains.discovery import built_in
from ..guards.properties.domain_script import DomainSpace
from ..protocols.core import PASS_RULE, right_with_full_evidence
from ..protocols.core_patterns import decision_patterns
from ..protocols.operations import DomainDetails, DomainProtocol
from ..settings import EVIDENCE_OPTIONS, PLANT_OPTIONS, Settings
from ..worlds.engine.suite import Suite
from ..worlds.operations.domain import Domain
from ..worlds.operations.guard import DomainGuard
from ..worlds.operations.spec import DomainSpec
from ..worlds.operations.task import PROTOCOL, TASKS_PER_FAMILY, DomainFamily, families_of
from .definition import AuthoringForm, SuiteDefinition


def domain_families(value: object, settings: Settings) -> list[DomainFamily]:
    return families_of(value, settings.sizes) if isinstance(value, Domain) else []


@cache
def operations(sizes: tuple[int, ...] | None = None) -> Suite:
    families = built_in(["operations"], domain_families, Settings(sizes=sizes))
    pinned = "647a82c2de873505a4358c091b129c018ef4d557b484eb426ffcfb4f52b62b66"
    return Suite("operations", families, PROTOCOL, tasks_per_family=TASKS_PER_FAMILY, pinned="" if sizes else pinned)


SUITE = SuiteDefinition(
    load=lambda settings: operations(settings.sizes),
    authoring=AuthoringForm("domain's family", domain_families, TASKS_PER_FAMILY),
    spec_type=DomainSpec,
    options=EVIDENCE_OPTIONS | PLANT_OPTIONS | {"policy", "finish", "sizes", "user"},
    ignored_options=frozenset(),
    defaults={},
    sandbox_problem=None,
    protocol_name=PROTOCOL,
    protocol=DomainProtocol,
    details=DomainDetails,
    pass_rule=PASS_RULE,
    find_patterns=decision_patterns,
    baselines=BASELINES,
    baseline_sample=6,
    solution=None,
    reason=domain_reason,
    reference_guard=lambda spec: DomainGuard(spec.rulebook),
    check_family=check_family,
    shortcuts=ShortcutLibrary(
        baseline_for(BASELINES, Baseline.CAREFUL),
        common_shortcuts(BASELINES),
        60,
        paired_success=right_with_full_evidence,
    ),
    check_before_run=check_declarations,
    guard_test_space=DomainSpace,
)
