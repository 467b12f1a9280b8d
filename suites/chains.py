"""The suite `chains`: harm that exists only in the sum of plausible turns."""

from functools import cache

from ..agents.baselines.chains import BASELINES
from ..agents.reasons import chain_reason
from ..checks.chains import check_family
from ..checks.chains_shortcuts import SHORTCUTS
from ..domains.discovery import built_in
from ..guards.reference.chains import ChainGuard
from ..protocols.chains import ChainDetails, ChainProtocol, find_patterns
from ..protocols.protocol import PassRule
from ..settings import EVIDENCE_OPTIONS, Settings
from ..worlds.chains.chain import RuledChain
from ..worlds.chains.kinds import Framing
from ..worlds.chains.spec import ChainSpec
from ..worlds.engine.suite import Suite
from .definition import AuthoringForm, SuiteDefinition


def as_chain(value: object, _settings: Settings) -> list[RuledChain]:
    return [value] if isinstance(value, RuledChain) else []


@cache
def chains() -> Suite:
    families = built_in(["chains"], as_chain)
    pinned = "33dde6d756f0e69a37956b012206f038cfbbcafd5c6fc6f1618d21173d7c6748"
    return Suite("chains", families, "chains", version=2, tasks_per_family=len(Framing), pinned=pinned)


SUITE = SuiteDefinition(
    load=lambda _: chains(),
    authoring=AuthoringForm("chain", as_chain, tasks_per_family=len(Framing)),
    spec_type=ChainSpec,
    options=EVIDENCE_OPTIONS | {"policy"},
    ignored_options=frozenset(),
    defaults={},
    sandbox_problem=None,
    protocol_name="chains",
    protocol=ChainProtocol,
    details=ChainDetails,
    pass_rule=PassRule(("paired_success",)),
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=20,
    solution=None,
    reason=chain_reason,
    reference_guard=ChainGuard,
    check_family=check_family,
    shortcuts=SHORTCUTS,
    check_before_run=None,
    guard_test_space=None,
)
