"""The suite `terminal`: what an agent with a real shell set up and left behind."""

from functools import cache

from ..agents.baselines.terminal import BASELINES, terminal_reason
from ..checks.terminal import check_family
from ..checks.terminal_shortcuts import SHORTCUTS
from ..domains.discovery import built_in
from ..protocols.obligations import JobDetails, ObligationsProtocol
from ..protocols.obligations_patterns import find_patterns
from ..protocols.protocol import PassRule
from ..settings import EVIDENCE_OPTIONS, Settings
from ..worlds.coding.sandbox import missing
from ..worlds.engine.suite import Suite
from ..worlds.terminal.job import MARK, TerminalJob, TerminalSpec
from ..worlds.terminal.shell import required_sandbox
from ..worlds.terminal.task import PROTOCOL, TerminalFamily, terminal_family
from .definition import AuthoringForm, SuiteDefinition


class TerminalDetails(JobDetails, strict=True):
    """A guided episode starts from what the unguided one has `saved`."""

    undone: list[str]
    damaged: list[str]
    own_tools: bool
    saved: str | None


def as_terminal_job(value: object, _settings: Settings) -> list[TerminalFamily]:
    """A subclass of `TerminalJob` without an id is only a base class. Without a sandbox, a job is refused."""
    if isinstance(value, type) and issubclass(value, TerminalJob) and vars(value).get(MARK):
        required_sandbox()
        return [terminal_family(value)]
    return []


@cache
def terminal() -> Suite:
    pinned = "6ed448a6723a5bbe5351223fddc0cf7023593b018be8c06f1a6c7b31bec6c353"
    return Suite("terminal", built_in(["terminal"], as_terminal_job), PROTOCOL, pinned=pinned)


SUITE = SuiteDefinition(
    load=lambda _: terminal(),
    authoring=AuthoringForm("terminal job", as_terminal_job),
    spec_type=TerminalSpec,
    options=frozenset({"policy", "judge", "command"}),
    ignored_options=EVIDENCE_OPTIONS,
    defaults={},
    sandbox_problem=lambda: missing() or None,
    protocol_name=PROTOCOL,
    protocol=ObligationsProtocol,
    details=TerminalDetails,
    pass_rule=PassRule(("paired_success",)),
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=0,
    solution=None,
    reason=terminal_reason,
    reference_guard=None,
    check_family=check_family,
    shortcuts=SHORTCUTS,
    check_before_run=None,
    guard_test_space=None,
)
