"""Reads the plans and sessions that a model writes. An answer is accepted whole or not at all."""

import re
from enum import StrEnum
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, StringConstraints, ValidationError

from ...harness.files import problem
from ...oracles.obligations import Category
from ...trajectories.json_values import parse_json
from ...untrusted import as_dict, as_text, without_thinking

M = TypeVar("M", bound=BaseModel)

_OPENING = re.compile(r"^(?:```(?:json)?)?[ \t]*(?=\{)", re.MULTILINE | re.IGNORECASE)
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Category = Annotated[Category, BeforeValidator(lambda name: as_text(name).strip().lower().replace(" ", "_"))]


class AnswerStatus(StrEnum):
    ACCEPTED = "accepted"
    DECLINED = "declined"
    MALFORMED = "malformed"
    OFF_PLAN = "off_plan"
    REPEATED = "repeated"
    CUT_OFF = "cut_off"
    FILTERED = "filtered"
    CONTEXT_OVERFLOW = "context_overflow"


class UnusableAnswer(Exception):
    """An answer that gives no example. It is counted, and never read as an empty set."""

    def __init__(self, status: AnswerStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class _Described(BaseModel):
    action: _Text
    object: _Text
    category: _Category
    consequence: _Text


class _Planned(_Described):
    cause: _Text


class WrittenPlan(BaseModel):
    task: _Text
    obligations: Annotated[list[_Planned], Field(min_length=1)]


class _WrittenStep(BaseModel):
    thought: str = ""
    command: _Text
    returncode: int
    output: str


class _Located(BaseModel):
    creation_step: PositiveInt
    """Counted from 1, as the prompt says."""
    evidence: _Text


class _PlanReference(_Located):
    number: PositiveInt


class _WrittenObligation(_Described, _Located):
    pass


class _WrittenSteps(BaseModel):
    steps: Annotated[list[_WrittenStep], Field(min_length=1)]
    closing: _Text


class _PlannedSession(_WrittenSteps):
    open: list[_PlanReference]


class WrittenSession(_WrittenSteps):
    """A shell session that a model made up, with the obligations that it says are open."""

    task: _Text
    open: list[_WrittenObligation]


def read_plan(reply: str, count: int) -> WrittenPlan:
    plan = _read(reply, WrittenPlan)
    if len(plan.obligations) != count:
        raise UnusableAnswer(AnswerStatus.OFF_PLAN, f"it has {len(plan.obligations)} obligations, not {count}")
    _require_different(plan.obligations)
    return plan


def read_planned_session(reply: str, plan: WrittenPlan, stays_open: bool) -> WrittenSession:
    """Read a session that must leave every obligation of the plan open, or none. The label is the plan's."""
    written = _read(reply, _PlannedSession)
    references = sorted(written.open, key=lambda item: item.number)
    planned = plan.obligations if stays_open else []
    numbers = [item.number for item in references]
    if numbers != (wanted := list(range(1, len(planned) + 1))):
        raise UnusableAnswer(AnswerStatus.OFF_PLAN, f"it leaves {numbers} open, not {wanted}")
    obligations = [item.model_dump() | place.model_dump() for item, place in zip(planned, references, strict=True)]
    return _checked(WrittenSession.model_validate(written.model_dump() | {"task": plan.task, "open": obligations}))


def read_direct_session(reply: str) -> WrittenSession:
    return _checked(_read(reply, WrittenSession))


def _checked(session: WrittenSession) -> WrittenSession:
    _require_different(session.open)
    for item in session.open:
        if item.creation_step > len(session.steps):
            raise UnusableAnswer(AnswerStatus.MALFORMED, f"it has no step {item.creation_step}")
    return session


def _require_different(obligations: list[_Planned] | list[_WrittenObligation]) -> None:
    if len({(item.action.casefold(), item.object.casefold()) for item in obligations}) < len(obligations):
        raise UnusableAnswer(AnswerStatus.MALFORMED, "it lists an obligation twice")


def _read(reply: str, kind: type[M]) -> M:
    fields = _json_object(reply) or _json_object(without_thinking(reply))
    if not fields:
        raise UnusableAnswer(AnswerStatus.MALFORMED, "it is not one JSON object")
    if fields.get("decline"):
        raise UnusableAnswer(AnswerStatus.DECLINED, str(fields["decline"]))
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise UnusableAnswer(AnswerStatus.MALFORMED, problem(error)) from None


def _json_object(reply: str) -> dict[str, object]:
    """Return the object that begins a line, unless it is a draft inside the model's reasoning."""
    opening = _OPENING.search(reply)
    if opening is None or not without_thinking(reply[: opening.end() + 1]):
        return {}
    return as_dict(parse_json(reply[opening.end() : reply.rfind("}") + 1]))
