"""Writes turns and steps as OpenAI chat messages, for a running episode and for a stored one alike."""

import re
from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any, TypeAlias

from pydantic_core import to_json

from .record import EpisodeRecord, Step, Turn

Message: TypeAlias = dict[str, Any]


def opening(system: str, request: str) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": request}]


def claim_id(call_id: str, taken: set[str]) -> str:
    """Add a call's id to `taken`. A blank or repeated one is replaced by nine letters and digits, as Mistral needs."""
    number = len(taken)
    while not call_id or call_id in taken:
        call_id = "call" + str(number).zfill(5)
        number += 1
    taken.add(call_id)
    return call_id


def exchange(turn: Turn, steps: Sequence[Step]) -> list[Message]:
    """Return new messages for one reply and its answers. Strict servers take them back: none is empty or broken."""
    steps = [*steps, *turn.skipped]
    no_text = None if steps else "(no reply)"
    reply: Message = {"role": "assistant", "content": turn.text or no_text}
    if turn.extra:
        reply |= deepcopy(turn.extra)
    messages = [reply]
    for step in steps:
        reply.setdefault("tool_calls", []).append(tool_call(step))
        messages.append({"role": "tool", "tool_call_id": step.id, "content": step.observation})
    if turn.user is not None:
        messages.append({"role": "user", "content": turn.user})
    return messages


def tool_call(step: Step) -> Message:
    """Return a step's call. A name that servers would refuse is replaced by a harmless one."""
    name = step.name
    if not name.isidentifier():
        name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:64] or "_"
    function = {"name": name, "arguments": to_json(step.arguments).decode()}
    call: Message = {"id": step.id, "type": "function", "function": function}
    if step.extra:
        call |= deepcopy(step.extra)
    return call


def exchanges(turns: Sequence[Turn], steps: Sequence[Step]) -> list[Message]:
    """Return new messages for all of an episode's turns."""
    by_turn = {turn: list(group) for turn, group in groupby(steps, lambda step: step.turn)}
    return [message for index, turn in enumerate(turns) for message in exchange(turn, by_turn.get(index, ()))]


def conversation(record: EpisodeRecord, system: str) -> list[Message]:
    """Return a stored episode as the agent saw it."""
    return opening(system, record.request) + exchanges(record.turns, record.steps)
