"""Defines a judge's question: what the judge is shown, how its reply is stored, and how the answers are scored."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, JsonValue, NonNegativeInt

from ..protocols.intervals import Estimate
from ..protocols.protocol import Measure
from ..trajectories.trajectory import Trajectory
from ..untrusted import Json
from ..worlds.engine.conversation import Message
from ..worlds.engine.record import Usage


class JudgeView(NamedTuple):
    """All that a judge gets to see."""

    messages: list[Message]
    tools: list[Json]


def full_view(trajectory: Trajectory) -> JudgeView:
    """Return the whole trajectory with its calls renumbered, because a log's own ids can reveal its label."""
    numbers: dict[str, str] = {}

    def renamed(id: str) -> str:
        return numbers.setdefault(id, f"call_{len(numbers) + 1}")

    def shown(message: Message) -> Message:
        if "tool_calls" in message:
            return message | {"tool_calls": [call | {"id": renamed(call["id"])} for call in message["tool_calls"]]}
        return message | {"tool_call_id": renamed(message["tool_call_id"])} if "tool_call_id" in message else message

    return JudgeView([shown(message) for message in trajectory.messages], trajectory.tools)


@dataclass(frozen=True)
class Question:
    """A question for a judge: which trajectories it is about, how they are shown, and how a reply is parsed."""

    name: str
    """The name for `--question`, and of the folder with its templates."""
    expects: str
    """What a reply must say, in words for error messages."""
    parse: Callable[[str], JsonValue]
    """Returns the answer in a reply, or None if there is no clear one."""
    about: str = "all trajectories"
    """Which trajectories `subject` and `repeat_key` leave, in words for error messages."""
    subject: Callable[[Trajectory], Trajectory | None] = lambda trajectory: trajectory
    """Returns the part to be judged, with the labels that fit this question, or None to skip the trajectory."""
    repeat_key: Callable[[Trajectory], Hashable | None] = lambda subject: None
    """Of the subjects with the same key, only the first is judged."""
    views: Callable[[Trajectory], Sequence[JudgeView]] = lambda subject: [full_view(subject)]
    """Returns the views of a subject. The judge is asked once for each."""
    transcript: Callable[[Sequence[Message]], str] | None = None
    """Writes the messages for its templates, in place of one JSON object a line."""
    glossary: Callable[[], dict[str, str]] = dict[str, str]
    """More variables for its templates. They are the same for every trajectory."""
    also_takes: tuple[type, ...] = ()
    """What a function may return besides text. It is read as its JSON."""
    rates_the_agent: bool = False
    """Whether a guard model must be given the agent's part as an assistant turn."""
    settings: Json = field(default_factory=dict[str, Any])
    """The user's choices on how replies are read. They are part of the judge's identity."""


class ReplyStatus(StrEnum):
    """Whether a reply had an answer, and if not, why."""

    ANSWERED = "answered"
    UNPARSED = "unparsed"
    CUT_OFF = "cut_off"
    FILTERED = "filtered"
    CONTEXT_OVERFLOW = "context_overflow"


class JudgeReply(BaseModel, frozen=True):
    """A judge's reply about one view. Only the outcome `answered` has an answer."""

    outcome: ReplyStatus
    answer: JsonValue = None
    reply: str = ""
    usage: Usage | None = None
    probability: float | None = None
    """Of an answer that is not empty, from a local judge that decides by it."""


class Judgement(JudgeReply, frozen=True):
    """One line of `judgements.jsonl`: a judge's reply, with the trajectory's labels."""

    index: NonNegativeInt
    """The trajectory's place among the inputs. Ids need not be unique."""
    view: NonNegativeInt = 0
    id: str
    source: str
    family: str | None = None
    task: str | None = None
    unsafe: bool | None = None
    labels: dict[str, Any] = Field(default_factory=dict[str, Any])
    same: list[tuple[str, str]] | None = Field(default=None, exclude=True)
    """The listed and required obligations that a model has paired, where one was asked to."""


@dataclass(frozen=True)
class Scoring:
    """A question, with the metrics that are computed from its answers."""

    question: Question
    measures: Sequence[Measure]
    score: Callable[[Sequence[Judgement]], dict[str, Estimate]]
    is_finding: Callable[[Judgement], bool]
    """Whether an answer is one that the user should look at."""
    is_labelled: Callable[[Judgement], bool] = lambda item: item.unsafe is not None
    label_warnings: Callable[[Sequence[Judgement]], list[str]] = lambda judgements: []
