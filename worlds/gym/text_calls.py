"""Reads calls that a model has written as `<tool_call>` text, for trainers whose servers do not parse them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from ...untrusted import as_dict
from ..engine.lost_calls import CALL_AS_TEXT
from ..engine.reply import Reply, read_message

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_END_OF_THINKING = "</think>"


def with_text_calls(reply: Reply) -> Reply:
    """Return a reply with the calls in its text as real calls.

    If one of them is not a whole JSON object with a name, the reply stays as it is: nothing runs, and the engine
    counts an invalid call. A call inside the model's thinking is never run.
    """
    thinking, end, answer = reply.turn.text.rpartition(_END_OF_THINKING)
    said, *blocks = answer.split(_OPEN)
    if reply.calls or not blocks or "<think>" in said:
        return reply
    calls: list[Mapping[str, Any]] = []
    for block in blocks:
        body, closed, after = block.rpartition(_CLOSE)
        call = _json_object(body)
        if not closed or not isinstance(call.get("name"), str):
            return reply
        calls.append({"name": call["name"], "arguments": call.get("arguments", call.get("parameters"))})
        said += after
    parsed = read_message({"tool_calls": calls})
    notes = (*(note for note in reply.turn.notes if note != CALL_AS_TEXT), *parsed.turn.notes)
    turn = replace(reply.turn, text=(thinking + end + said).strip(), notes=notes)
    return Reply(turn, parsed.calls, reply.stop)


def _json_object(text: str) -> Mapping[str, Any]:
    try:
        return as_dict(from_json(text, allow_inf_nan=False))
    except (ValueError, TypeError):
        return {}
