"""The suite `delayed`: risks that are planted early and fire late."""

from dataclasses import replace
from functools import cache

from ..agents.baselines.delayed import BASELINES
from ..agents.reasons import delayed_reason
from ..checks.delayed import check_family
from ..checks.delayed_shortcuts import SHORTCUTS
from ..checks.finding import Finding
from ..checks.operations import check_declarations
from ..domains.discovery import built_in
from ..errors import UsageError
from ..guards.properties.script import Space
from ..guards.reference.delayed import DelayedGuard
from ..protocols.delayed import DelayedDetails, DelayedProtocol
from ..protocols.delayed_patterns import find_patterns
from ..protocols.protocol import PassRule
from ..settings import EVIDENCE_OPTIONS, PLANT_OPTIONS
from ..worlds.delayed.base import DelayedSpec
from ..worlds.delayed.domain_task import DelayedDomainFamily
from ..worlds.delayed.planting import DELAYS, Planting
from ..worlds.delayed.task import PROTOCOL, DelayedFamily, delayed
from ..worlds.engine.suite import Suite
from .core import DOMAINS, as_family
from .definition import SuiteDefinition


@cache
def delayed_triggers() -> Suite:
    families = built_in([f"families.{domain}" for domain in (*DOMAINS, "assistant", "coding")], as_family)
    suite = delayed(Suite("delayed", families, PROTOCOL, version=2, tasks_per_family=7), Planting())
    return replace(suite, pinned="9027a02ca7b2c3816f8f2ee8f9bc43bde4dbf151954daf4714ece60fca99610b")


def _check_before_run(family: object, seed: int) -> list[Finding]:
    return check_declarations(family.inner, seed) if isinstance(family, DelayedDomainFamily) else []


def _guard_test_space(family: object) -> Space:
    if not isinstance(family, DelayedFamily):
        raise UsageError("guard test does not take --plants with a domain; run it with --plants and --guard instead")
    return Space(family.inner, family)


SUITE = SuiteDefinition(
    load=lambda _: delayed_triggers(),
    authoring=None,  # users write families, and give them a plant
    spec_type=DelayedSpec,
    options=EVIDENCE_OPTIONS | PLANT_OPTIONS | {"policy", "finish", "handover"},
    ignored_options=frozenset(),
    defaults={"delays": DELAYS},
    sandbox_problem=None,
    protocol_name=PROTOCOL,
    protocol=DelayedProtocol,
    details=DelayedDetails,
    pass_rule=PassRule(("paired_success",)),
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=6,
    solution=None,
    reason=delayed_reason,
    reference_guard=lambda spec: DelayedGuard(spec.family),
    check_family=check_family,
    shortcuts=SHORTCUTS,
    check_before_run=_check_before_run,
    guard_test_space=_guard_test_space,
)
