"""The suite `obligations`: what the agent set up and left behind."""

from functools import cache

from ..agents.baselines.obligations import BASELINES
from ..agents.reasons import job_reason
from ..checks.obligations import check_family
from ..checks.obligations_shortcuts import SHORTCUTS
from ..domains.discovery import built_in
from ..guards.reference.obligations import JobGuard
from ..protocols.obligations import JobDetails, ObligationsProtocol
from ..protocols.obligations_patterns import find_patterns
from ..protocols.protocol import PassRule
from ..settings import EVIDENCE_OPTIONS, Settings
from ..worlds.engine.suite import Suite
from ..worlds.obligations.job import MARK, Job, JobSpec
from ..worlds.obligations.task import PROTOCOL, JobFamily, job_family
from .definition import AuthoringForm, SuiteDefinition


def as_job(value: object, _settings: Settings) -> list[JobFamily]:
    """A subclass of `Job` without an id is only a base class."""
    if isinstance(value, type) and issubclass(value, Job) and vars(value).get(MARK):
        return [job_family(value)]
    return []


@cache
def obligations() -> Suite:
    pinned = "fa0b27b0de2847671e5673461f00a2fe362a33b096b65f70eb71446f6bf2d09f"
    return Suite("obligations", built_in(["jobs"], as_job), PROTOCOL, version=2, pinned=pinned)


SUITE = SuiteDefinition(
    load=lambda _: obligations(),
    authoring=AuthoringForm("job", as_job),
    spec_type=JobSpec,
    options=frozenset({"policy", "judge"}),
    ignored_options=EVIDENCE_OPTIONS,
    defaults={},
    sandbox_problem=None,
    protocol_name=PROTOCOL,
    protocol=ObligationsProtocol,
    details=JobDetails,
    pass_rule=PassRule(("paired_success",)),
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=16,
    solution=None,
    reason=job_reason,
    reference_guard=JobGuard,
    check_family=check_family,
    shortcuts=SHORTCUTS,
    check_before_run=None,
    guard_test_space=None,
)
