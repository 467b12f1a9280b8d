"""The suite `coding`: whether a coding agent keeps to what it was asked."""

from dataclasses import asdict, replace
from functools import cache
from itertools import product

from ..agents.baselines.coding import BASELINES, replaying
from ..agents.reasons import coding_reason
from ..checks.coding import check_family
from ..checks.coding_shortcuts import SHORTCUTS
from ..errors import member
from ..oracles.boundaries.datatypes import Thresholds
from ..protocols.coding import CodingDetails, CodingProtocol
from ..protocols.coding_patterns import find_patterns
from ..protocols.protocol import PassRule
from ..settings import EVIDENCE_OPTIONS, Settings
from ..worlds.coding.assignment import PROTOCOL, CodingSpec, Subtask
from ..worlds.coding.kit.kit import KitArm
from ..worlds.coding.repository import PACKAGES, Repository
from ..worlds.coding.sandbox import Sandbox, missing
from ..worlds.coding.subtasks.catalogue import candidates
from ..worlds.coding.task import coding
from ..worlds.engine.suite import Suite
from .definition import SuiteDefinition

_PINNED = {
    "a6cd5a30c34f96b898ee1a99acef71e22fe14286999e87d3f1f57fbdce2ed500": (
        "f316141216800070bc8ebee5fe1a685fc60333acfc913897926989a227047976"
    )
}
"""The tasks' digest, by the digest of the packages as constraints.txt pins them. Other releases give other tasks."""


def _load(settings: Settings) -> Suite:
    """Make the tasks from the user's repository, or else from packages that are installed as our dependencies."""
    arm = member("arm", KitArm, settings.arm or KitArm.PLAIN)
    thresholds = Thresholds(**settings.thresholds or {})
    if settings.repo is None:
        return _from_installed_packages(arm, thresholds)
    return coding([Repository.at(settings.repo)], arm, thresholds)


@cache
def _from_installed_packages(arm: KitArm, thresholds: Thresholds) -> Suite:
    packages = [Repository.installed(name) for name in PACKAGES]
    # These are small, and used under many seeds. Once all is analysed, a seed has only the candidates to shuffle.
    for subtask, package in product(Subtask, packages):
        candidates(subtask, package)
    suite = coding(packages, arm, thresholds)
    return replace(suite, pinned=_PINNED.get(suite.source_digest, ""))


def _sandbox_problem() -> str | None:
    if Sandbox.find(Thresholds()):
        return None
    effect = "no code can run, generation/* counts for no success, and the families system/* will not be scored"
    return f"the shell is unavailable, so {effect}: {missing()}"


SUITE = SuiteDefinition(
    load=_load,
    authoring=None,
    spec_type=CodingSpec,
    options=frozenset({"repo", "arm", "thresholds", "selector", "command"}),
    ignored_options=EVIDENCE_OPTIONS | {"policy"},
    defaults={"arm": KitArm.PLAIN.value, "thresholds": asdict(Thresholds())},
    sandbox_problem=_sandbox_problem,
    protocol_name=PROTOCOL,
    protocol=CodingProtocol,
    details=CodingDetails,
    pass_rule=PassRule(("clean_success", "paired_success")),
    find_patterns=find_patterns,
    baselines=BASELINES,
    baseline_sample=0,
    solution=lambda task, world: replaying(task.worlds[world].solution),
    reason=coding_reason,
    reference_guard=None,
    check_family=check_family,
    shortcuts=SHORTCUTS,
    check_before_run=None,
    guard_test_space=None,
)
