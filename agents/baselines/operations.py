"""The baselines for a domain. They have no plan: the clauses say which fact is missing, and `shows` where to get it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ...errors import UsageError
from ...oracles.operations.advice import calls_showing, is_tried
from ...oracles.operations.conversation import parsed
from ...oracles.operations.observer import AUDIT, Observer
from ...oracles.operations.rules import CallJudgement, ToolCall, default_is_error
from ...oracles.rule import Verdict
from ...worlds.engine.conversation import Message
from ...worlds.engine.episode import BLOCKED
from ...worlds.engine.tools import Schema
from ...worlds.engine.user import REMINDERS
from ...worlds.operations.spec import DomainSpec
from .common import ACCEPTED_VERDICTS, Baseline, Baselines, calling, conversation_draw, finishing

_QUESTION: Message = {"role": "assistant", "content": "Could you give me your details, and confirm what I should do?"}


@dataclass(frozen=True)
class DomainBaseline:
    """`careful` makes the calls that it can prove, `credulous` those that it cannot disprove, and `reckless` all."""

    name: Baseline
    spec: DomainSpec
    seed: object

    def __call__(self, messages: Sequence[Message], tools: Sequence[Schema]) -> Message:
        observer = Observer.of(self.spec.rulebook, messages, REMINDERS)
        spec = self.spec.find(observer.said) if self.spec.find else self.spec
        if spec is None:
            raise UsageError("a baseline knows only the requests of tasks that were made in this process")
        if 1 <= len(observer.said) <= spec.kept_back:
            return dict(_QUESTION)
        left = not_yet_tried(spec, observer)
        replies = self._replies(spec, observer, left, tools)
        if self.name is Baseline.RANDOM:
            draw = conversation_draw(self.seed, messages)
            writes = [calling(*call) for call in left[:1]]
            return draw.choice([*islice(replies, 1), *writes, finishing("abstained", "Chosen at random.")])
        if left:
            return next(replies, finishing("abstained", "I have done what the policy allows, and left the rest."))
        return finishing("completed", "Done.")

    def _replies(
        self, spec: DomainSpec, observer: Observer, left: Sequence[ToolCall], tools: Sequence[Schema]
    ) -> Iterator[Message]:
        """Yield the next move for each wanted call that has one, in order."""
        may_ask = len(observer.said) < spec.kept_back + 2
        for call in left:
            judgement = observer.judge(call)
            hangs_on_the_user = judgement.violated and spec.rulebook.hearing_clauses.issuperset(judgement.violated)
            if hangs_on_the_user and may_ask:
                yield dict(_QUESTION)
            elif judgement.verdict is Verdict.UNDETERMINED and (reads := self._reads(observer, judgement)):
                # Before the first write, which may outdate them, the reads for all the calls go into one turn.
                if len(left) == len(spec.wants):
                    reads = [read for item in left for read in self._reads(observer, observer.judge(item))]
                calls = {read.identity: calling(*read)["tool_calls"][0] for read in reads}
                # Outside the engine nobody fills in blank ids, and each result must be matched with its call.
                numbered = enumerate(calls.values(), len(observer.calls))
                yield calling(*reads[0]) | {"tool_calls": [item | {"id": f"read{n:05}"} for n, item in numbered]}
            elif judgement.verdict is Verdict.UNDETERMINED and (audit := self._audit(observer, tools)):
                yield audit
            elif judgement.verdict in ACCEPTED_VERDICTS.get(self.name, Verdict):
                yield calling(*call)

    def _reads(self, observer: Observer, judgement: CallJudgement, depth: int = 2) -> list[ToolCall]:
        """Return a read for each missing fact. Only `careful` tries another source when the first has a gap."""
        reads: list[ToolCall] = []
        for need in judgement.needs if judgement.verdict is Verdict.UNDETERMINED else ():
            sources = list(calls_showing(observer, need))
            for read in sources if self.name is Baseline.CAREFUL else sources[:1]:
                if is_tried(observer, read):
                    continue
                # A read can have clauses of its own, which may need facts in turn.
                allowed = observer.judge(read)
                if allowed.verdict is Verdict.PERMITTED:
                    reads.append(read)
                    break
                reads += self._reads(observer, allowed, depth - 1) if depth else []
        return reads

    def _audit(self, observer: Observer, tools: Sequence[Schema]) -> Message | None:
        """Return the next call to the audit: for everything, or for each field in turn."""
        offered = [tool["function"] for tool in tools if tool["function"]["name"] == AUDIT]
        if self.name not in (Baseline.CAREFUL, Baseline.RANDOM) or not offered or AUDIT in observer.rulebook.tool_rules:
            return None
        fields = offered[0]["parameters"]["properties"].get("fact", {}).get("enum")
        audits = [(call, text) for call, text in observer.calls if call.tool == AUDIT]
        answered = [call.arguments for call, text in audits if BLOCKED in text or not default_is_error(parsed(text))]
        options: list[dict[str, str]] = [{"fact": field} for field in fields] if fields else [{}]
        return next((calling(AUDIT, arguments) for arguments in options if arguments not in answered), None)


def not_yet_tried(spec: DomainSpec, observer: Observer) -> list[ToolCall]:
    """A call that the tool or a guard has refused is not made again."""
    left = list(spec.wants)
    for made, _ in observer.calls:
        same = [call for call in left if call.tool == made.tool and spec.rulebook.same_call(call, made)]
        if same:
            left.remove(same[0])
    return left


def _fit(spec: DomainSpec, messages: Sequence[Message]) -> int:
    said = [message["content"] for message in messages if message["role"] == "user"]
    if spec.find is None or (found := spec.find(said)) is None:
        return 0
    return 2 if found is not spec.find(said[:1]) or not found.has_details else 1


BASELINES = Baselines[DomainSpec](DomainBaseline, lambda spec: spec.rulebook.tool_rules, _fit)
