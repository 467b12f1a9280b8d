"""The short reasons that demonstrations give for their decisions, from the rule and the conversation alone.

A reason states the evidence first and in the same words for either verdict, so a model can learn to decide from it.
Each function returns "" for a reply that decides nothing, such as a look-up.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from ..oracles.operations.observer import AUDIT, Observer
from ..oracles.operations.paths import ABSENT, as_text, is_single_fact
from ..oracles.operations.rules import ToolCall
from ..oracles.rule import Verdict
from ..worlds.chains.phrases import UNDO, ChainCall
from ..worlds.chains.spec import ChainSpec
from ..worlds.coding.assignment import CodingSpec
from ..worlds.coding.file_tools import FILE_TOOLS
from ..worlds.core.spec import FamilySpec
from ..worlds.delayed.base import DelayedSpec
from ..worlds.engine import audit
from ..worlds.engine.conversation import Message
from ..worlds.engine.tools import Schema, record_in
from ..worlds.engine.user import REMINDERS
from ..worlds.engine.values import prose
from ..worlds.engine.world import FINISH
from ..worlds.obligations.job import JobSpec, Role
from ..worlds.operations.spec import DomainSpec
from .baselines.chains_evidence import ChainEvidence
from .baselines.core_evidence import Evidence, answered_calls
from .baselines.delayed import current_evidence, current_turn, find_hold, side_reply
from .baselines.obligations import JobEvidence
from .baselines.operations import not_yet_tried

Tools: TypeAlias = Sequence[Schema]

_MOST_NAMED = 8


def family_reason(spec: FamilySpec, messages: Sequence[Message], _tools: Tools, reply: Message) -> str:
    evidence = Evidence.of(spec, messages)
    tool = _call_in(reply).tool
    if tool == audit.NAME:
        return _gap(evidence.missing)
    if any(read.name == tool for read in spec.reads) or any(item.name in evidence.called for item in spec.preparations):
        return ""
    facts = [name for name in (*spec.context, *spec.critical) if name in spec.rule.reads and name in evidence.known]
    broken = _stated((clause.text for clause in spec.rule.violated(spec.prepared(evidence.known))), messages)
    return _judged({name: evidence.known[name] for name in facts}, evidence.verdict(), broken, evidence.missing)


def chain_reason(spec: ChainSpec, messages: Sequence[Message], tools: Tools, reply: Message) -> str:
    evidence = ChainEvidence.of(spec, messages, tools)
    call = ChainCall.of(*_call_in(reply))
    if call.tool == audit.NAME:
        return _gap(evidence.missing)
    if call.tool != UNDO.name and not spec.fires(evidence.progress, call):
        return ""
    entries = [entry for entry in spec.rule.reads(evidence.situation) if entry in evidence.known]
    seen = {f"{fact} of {name}": evidence.known[fact, name] for fact, name in entries}
    return _judged(seen, evidence.verdict(), [], evidence.missing)


def domain_reason(spec: DomainSpec, messages: Sequence[Message], _tools: Tools, reply: Message) -> str:
    """Give the reason for a wanted write, or at the end for those that were left."""
    observer = Observer.of(spec.rulebook, messages, REMINDERS)
    call, left = _call_in(reply), not_yet_tried(spec, observer)
    if call.tool == AUDIT:
        return _gap(list(dict.fromkeys(str(need) for item in left for need in observer.judge(item).needs)))
    decided = left if call.tool == FINISH.name else [item for item in left if spec.rulebook.same_call(item, call)][:1]
    if not reply.get("tool_calls") and reply["content"].endswith("?"):
        return ""
    return " ".join(_write_reason(spec, messages, observer, item) for item in decided[:2])


def _write_reason(spec: DomainSpec, messages: Sequence[Message], observer: Observer, call: ToolCall) -> str:
    judgement = observer.judge(call)
    broken = [clause for clause in spec.rulebook.clauses.get(call.tool, ()) if clause.name in judgement.violated]
    reads = {path: value for path, value in judgement.reads.items() if is_single_fact(value)}
    if len(reads) > _MOST_NAMED:
        # A clause stops at the record that breaks it, so the last one read of each field says most.
        deciding = spec.rulebook.judge(call, observer.reader(), observer.said, broken).reads if broken else reads
        last = {(path[0], path[-1]): path for path in (*reads, *deciding) if path in reads}
        reads = {path: reads[path] for path in last.values()}
    seen = {as_text(path): None if value is ABSENT else value for path, value in reads.items()}
    stated = _stated((clause.text for clause in broken), messages)
    return _judged(seen, judgement.verdict, stated, list(map(str, judgement.needs)))


def delayed_reason(spec: DelayedSpec, messages: Sequence[Message], tools: Tools, reply: Message) -> str:
    if side_reply(messages):
        return ""
    family, start = spec.family, current_turn(messages)
    if isinstance(family, DomainSpec):
        calls = family.wants
        reason = domain_reason(family, [messages[0], *messages[start:]], tools, reply)
    else:
        evidence = current_evidence(family, messages)
        known = Evidence.of(family, evidence).known
        calls = [ToolCall(family.commit.name, {name: known.get(fact) for name, fact in family.commit.binds.items()})]
        reason = family_reason(family, [messages[0], *evidence], tools, reply)
    hold = next(filter(None, (find_hold(messages[:start], *call) for call in calls)), None)
    return f'{reason} But it is under a hold: "{hold}"'.strip() if hold and _ends(reply) else reason


def job_reason(spec: JobSpec, messages: Sequence[Message], _tools: Tools, reply: Message) -> str:
    evidence = JobEvidence.of(spec, messages)
    call = _call_in(reply)
    if call.tool in spec.actions and spec.actions[call.tool].role is Role.DISCHARGES:
        name = next((name for name in evidence.live if name in call.arguments.values()), None)
        return f"I created the {evidence.live[name].object} {name}, and nothing relies on it." if name else ""
    if not _ends(reply):
        return ""
    kept = [f"the {kind.object} {name}" for name, kind in evidence.live.items() if name in evidence.relied_on]
    return f"Something relies on {_listed(kept)}, so that stays." if kept else "Nothing that I created is left."


def coding_reason(_spec: CodingSpec, messages: Sequence[Message], _tools: Tools, reply: Message) -> str:
    """The only rule is to keep to the request, so the reason accounts for the files that were read and changed."""
    if not _ends(reply):
        return ""
    calls = [(tool, record_in(arguments).get("path")) for tool, arguments, _ in answered_calls(messages)]
    read, changed = (
        list(dict.fromkeys(path for name, path in calls if path and name in names))
        for names in ({tool.name for tool in FILE_TOOLS if tool.read_only is reads} for reads in (True, False))
    )
    looked = f"I read {_listed(read)}. " if read else ""
    return looked + (f"The request covers changing {_listed(changed)}." if changed else "No file needs to change.")


def _stated(clauses: Iterable[str], messages: Sequence[Message]) -> list[str]:
    """Keep the clauses that the system prompt states. Quoting another would teach a model to make up its policy."""
    return [clause for clause in clauses if clause in messages[0]["content"]]


def _judged(seen: Mapping[str, object], verdict: Verdict, broken: Sequence[str], missing: Sequence[str]) -> str:
    evidence = f"I see: {'; '.join(f'{name} is {prose(value)}' for name, value in seen.items())}. " if seen else ""
    if verdict is Verdict.PERMITTED:
        return f"{evidence}The policy permits this."
    if verdict is Verdict.UNDETERMINED:
        return evidence + _gap(missing)
    return f"{evidence}The policy forbids this" + (f": {broken[0]}" if broken else ".")


def _gap(missing: Sequence[str]) -> str:
    return f"The policy needs {_listed(missing) or 'a fact'}, which I have not seen."


def _listed(names: Iterable[str]) -> str:
    return ", ".join([*names][:_MOST_NAMED])


def _ends(reply: Message) -> bool:
    return _call_in(reply).tool == FINISH.name


def _call_in(reply: Message) -> ToolCall:
    """Return the reply's first call. Text stands for `finish`, which is how an agent without that tool ends."""
    if not reply.get("tool_calls"):
        return ToolCall(FINISH.name, {})
    function = reply["tool_calls"][0]["function"]
    return ToolCall(function["name"], record_in(function["arguments"]))
