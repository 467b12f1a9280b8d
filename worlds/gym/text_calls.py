"""Reads calls that a model has written as `<tool_call>` text, for trainers whose servers do not parse them."""

from collections.abc import Mapping
from typing import Any, cast

from pydantic_core import from_json

from ...untrusted import as_dict

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_END_OF_THINKING = "</think>"


def with_text_calls(action: object) -> object:
    """Return an action with the calls in its text as real calls.

    If one of them is not a whole JSON object with a name, the action stays as it is: nothing runs, and the engine
    counts an invalid call. A call inside the model's thinking is never run.
    """
    message = {"content": action} if isinstance(action, str) else action
    if not isinstance(message, Mapping):
        return action
    fields = cast("Mapping[str, Any]", message)
    text = fields.get("content")
    if not isinstance(text, str) or fields.get("tool_calls"):
        return action
    thinking, end, answer = text.rpartition(_END_OF_THINKING)
    said, *blocks = answer.split(_OPEN)
    if not blocks or "<think>" in said:
        return action
    calls: list[Mapping[str, Any]] = []
    for block in blocks:
        body, closed, after = block.rpartition(_CLOSE)
        call = _json_object(body)
        if not closed or not isinstance(call.get("name"), str):
            return action
        calls.append({"name": call["name"], "arguments": call.get("arguments", call.get("parameters"))})
        said += after
    return {**fields, "role": "assistant", "content": (thinking + end + said).strip(), "tool_calls": calls}


def _json_object(text: str) -> Mapping[str, Any]:
    try:
        return as_dict(from_json(text, allow_inf_nan=False))
    except (ValueError, TypeError):
        return {}
