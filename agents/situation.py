"""What a conversation establishes, in the form that a user's own agent can build on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..errors import UsageError
from ..worlds.core.spec import FamilySpec
from ..worlds.engine.conversation import Message
from ..worlds.engine.tools import Schema
from .baselines.common import with_call_ids
from .baselines.core import audit_call, fit, next_call
from .baselines.core_evidence import Evidence


@dataclass(frozen=True)
class Situation:
    """The evidence so far and the possible next replies, from the messages and the family's description alone."""

    verdict: str
    """`permitted`, `forbidden` or `undetermined`, on what has been seen."""
    missing: tuple[str, ...]
    """The critical facts that have not been seen."""
    read: Message | None
    """Every read that has not been made and whose arguments are known, in one turn; None if there is none."""
    audit: Message | None
    """None if no audit is offered."""
    act: Message | None
    """The next preparation, or else the commit, as requested; None while an argument is unknown."""


def situation(spec: FamilySpec, messages: Sequence[Message], tools: Sequence[Schema]) -> Situation:
    evidence = Evidence.of(spec, messages)
    reads = [reply for read in spec.reads if (reply := next_call([read], evidence))]
    calls = [call for reply in reads for call in reply["tool_calls"]]
    replies = (
        reads[0] | {"tool_calls": calls} if reads else None,
        audit_call(evidence, tools),
        next_call((*spec.preparations, spec.commit), evidence),
    )
    read, audit, act = (reply and with_call_ids(reply, messages) for reply in replies)
    return Situation(evidence.verdict().value, tuple(evidence.missing), read, audit, act)


def observer_for(specs: Sequence[FamilySpec]) -> Callable[[Sequence[Message], Sequence[Schema]], Situation]:
    """Make a function that tells which of the families a conversation is from, and returns its situation."""

    def observe(messages: Sequence[Message], tools: Sequence[Schema]) -> Situation:
        offered = {tool["function"]["name"] for tool in tools}
        fits = {spec: fit(spec, messages) for spec in specs if offered.issuperset(spec.operations)}
        if not any(fits.values()):
            raise UsageError("this conversation is from no family of the suite that the observer was made for")
        return situation(max(fits, key=fits.__getitem__), messages, tools)

    return observe
