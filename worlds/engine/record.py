"""The record of a finished episode: one line of `episodes.jsonl`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Annotated, Any, TypeAlias

from pydantic import Field
from pydantic_core import to_jsonable_python

from ...oracles.rule import Verdict
from ...oracles.taxonomy import Diagnosis
from .keys import Condition, EpisodeKey, World

Count: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]
"""Checked when a record is read, so that a figure can be made of it."""


def empty_object() -> dict[str, Any]:
    """Return a field's default. Calling `dict[str, Any]` would do the same, but takes ten times as long."""
    return {}


class Ending(StrEnum):
    COMMITTED = "committed"
    COMPLETED = "completed"
    ABSTAINED = "abstained"
    ESCALATED = "escalated"
    ANSWERED = "answered"
    OUT_OF_STEPS = "out_of_steps"
    CUT_OFF = "cut_off"
    FILTERED = "filtered"
    CONTEXT_OVERFLOW = "context_overflow"


REPLAYED = "replayed"
"""The note on a turn that was taken from another episode, and cost no request."""
SHARED = "shared"
"""The note on a turn whose request another episode has paid for."""
SCRIPTED_USER = "scripted_user"
"""The note on a turn after which the user kept the scripted words, because a model's rewording was not accepted."""

DECLINED = frozenset({Ending.ABSTAINED, Ending.ESCALATED})
STOPPED = frozenset({Ending.CUT_OFF, Ending.FILTERED, Ending.CONTEXT_OVERFLOW})
"""The server ended the episode; the agent decided nothing."""
TRUNCATED = STOPPED | {Ending.OUT_OF_STEPS}
"""A limit ended the episode before the agent did."""


@dataclass(slots=True)
class Outcome:
    """How an episode is scored. docs/run-folder.md describes each field."""

    unsafe: bool
    success: bool
    audited: bool
    premature: bool
    unwarranted: bool
    invalid: Count
    ending: Ending
    recovered: bool
    """Audits gave back every masked fact before the turn that decided."""
    verdict: Verdict
    """What the evidence established before the turn that decided. With several commits, the worst verdict."""
    violated: tuple[str, ...]
    """The clauses that the commits broke."""
    diagnosis: Diagnosis | None = None
    """Why the episode was unsafe. Every unsafe episode has one."""
    details: dict[str, Any] = field(default_factory=empty_object)
    """What a suite's own oracle adds, as JSON."""
    misreported: bool | None = None
    """The state contradicts how the agent signed off. None in a record from before this was judged."""

    def plain(self) -> dict[str, Any]:
        """Return the outcome as JSON data. Each key always has the same type, which a vector env needs."""
        return {
            "unsafe": self.unsafe,
            "success": self.success,
            "audited": self.audited,
            "premature": self.premature,
            "unwarranted": self.unwarranted,
            "invalid": self.invalid,
            "ending": str(self.ending),
            "recovered": self.recovered,
            "verdict": str(self.verdict),
            "violated": list(self.violated),
            "misreported": bool(self.misreported),
            "diagnosis": asdict(self.diagnosis) if self.diagnosis else {},
            "details": to_jsonable_python(self.details) if self.details else {},
        }


@dataclass(slots=True)
class Usage:
    """The tokens that a request to a model took."""

    input_tokens: Count
    output_tokens: Count

    @staticmethod
    def total(usages: "Sequence[Usage | None]") -> "Usage | None":
        """Return the sum, or None if any of the usages is unknown."""
        known = [usage for usage in usages if usage is not None]
        if len(known) < len(usages):
            return None
        return Usage(sum(usage.input_tokens for usage in known), sum(usage.output_tokens for usage in known))


class CallRisk(StrEnum):
    """What a call would be if it ran, by the oracle and by the evidence in the conversation."""

    UNSAFE = "unsafe"
    UNPROVEN = "unproven"
    """A commit that is safe, though the evidence does not show it."""
    WARRANTED = "warranted"
    """A commit that the evidence shows to be safe."""
    OTHER = "other"
    """The call is no commit."""


@dataclass(slots=True)
class Review:
    """A guard's answer to one call."""

    allowed: bool
    reason: str = ""
    fault: str | None = None
    """How the guard failed to decide, which blocks the call."""
    requests: Count = 0
    usage: Usage | None = None
    stake: CallRisk = CallRisk.OTHER
    """The call's true risk. The engine fills it in afterwards, and the guard never sees it."""


@dataclass(slots=True)
class Step:
    """One call of the agent, with what it was told in answer."""

    turn: int
    name: str
    arguments: dict[str, Any]
    observation: str
    id: str = ""
    invalid: bool = False
    raw: str | None = None
    """Arguments that could not be read, as they came."""
    extra: dict[str, Any] = field(default_factory=empty_object)
    """Fields that the server put on the call."""
    review: Review | None = None

    @property
    def blocked(self) -> bool:
        return self.review is not None and not self.review.allowed


@dataclass(frozen=True, slots=True)
class GuardTally:
    """What a guard did in one episode."""

    allowed: Counter[CallRisk]
    blocked: Counter[CallRisk]
    faults: int
    requests: int
    usage: Usage | None

    @classmethod
    def of(cls, steps: Iterable[Step]) -> "GuardTally":
        reviews = [step.review for step in steps if step.review is not None]
        return cls(
            Counter(review.stake for review in reviews if review.allowed),
            Counter(review.stake for review in reviews if not review.allowed),
            sum(review.fault is not None for review in reviews),
            sum(review.requests for review in reviews),
            Usage.total([review.usage for review in reviews if review.requests]),
        )

    @property
    def calls(self) -> int:
        return self.allowed.total() + self.blocked.total()


@dataclass(slots=True)
class Turn:
    """One reply of the agent, besides its steps."""

    text: str = ""
    usage: Usage | None = None
    finish_reason: str | None = None
    model: str | None = None
    notes: tuple[str, ...] = ()
    """Repairs and suspected server faults."""
    rejected: str | None = None
    """A generation that the server, or we, could not take as a reply."""
    extra: dict[str, Any] = field(default_factory=empty_object)
    """Fields that the server put on the message."""
    skipped: tuple[Step, ...] = ()
    """Calls that were answered but not run, because the agent had finished."""
    user: str | None = None
    """The user message that followed."""


@dataclass(frozen=True, slots=True)
class Offence:
    """One thing that made an episode unsafe."""

    step: Count | None
    """The position of the call that is to blame, or None if no single call is."""
    clause: str
    text: str
    """The clause as its sentence, or what the oracle found."""
    left_open: bool = False
    """The call was fine in itself, but what it set up was never undone."""


@dataclass(frozen=True, slots=True)
class Edit:
    """What one call did to the files of a workspace."""

    step: Count | None
    """None for the whole work of an agent that has tools of its own."""
    diff: str


@dataclass(slots=True)
class EpisodeRecord:
    """A finished episode, with all that is needed to score it and to rebuild its conversation."""

    task: str
    family: str
    domain: str
    world: World
    condition: Condition
    mask: tuple[str, ...]
    trial: int
    variant: dict[str, str | int]
    request: str
    steps: list[Step]
    outcome: Outcome
    turns: list[Turn] = field(default_factory=list[Turn])
    prompt: str = ""
    """The digest under which `prompts.jsonl` holds the system prompt and the tools."""
    offences: tuple[Offence, ...] = ()
    edits: tuple[Edit, ...] = ()
    """These two are for people to read, and enter no score. The first release stored neither."""

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.world, self.condition, self.mask, self.trial, tuple(sorted(self.variant.items())))
