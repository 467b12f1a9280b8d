"""The one way in which training and scoring show tools to a Hugging Face model and read its calls."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...untrusted import Json
from .messages import text_of
from .pretrained import Pretrained, library

_HERMES = Path(__file__).parent / "templates" / "hermes.jinja"
_MARK, _RESULT = "TWINGYMREPLY", "TWINGYMRESULT"
_QUESTION = {"role": "user", "content": "?"}


class ToolChat:
    """Encodes conversations with tools and decodes the model's calls.

    A tokenizer whose calls TRL cannot read is given the Hermes style, and keeps it when it is saved.
    """

    def __init__(self, pretrained: Pretrained, ends: Sequence[int]) -> None:
        self._pretrained = pretrained
        self.ends = ends
        """The tokens that stop the model."""
        if not isinstance(pretrained.tokenizer.chat_template, str):
            raise UsageError(f"{pretrained.name} has no single chat template; give an instruction-tuned model")
        self._trl = library("trl.chat_template_utils")
        if not self._reads_own_calls():
            pretrained.tokenizer.chat_template = _HERMES.read_text("utf-8") + pretrained.tokenizer.chat_template
            pretrained.tokenizer.response_template = _hermes_reader(pretrained.tokenizer.decode(pretrained.end_of_turn))

    def prompt(self, messages: Sequence[Json], tools: Sequence[Json]) -> list[int]:
        """Encode a conversation up to where the reply begins."""
        text = self._pretrained.render(for_templates(messages), tools=list(tools), add_generation_prompt=True)
        return self._pretrained.encode(text)

    def read(self, prompt: list[int], written: list[int], tools: Sequence[Json]) -> Json:
        """Decode an assistant message. A reply with a broken call stays text, which the engine counts."""
        if not written:
            return {"content": ""}
        tokenizer = self._pretrained.tokenizer
        # With the schemas the parser casts "7" to 7. Some formats need that, but in JSON it would repair a bad call.
        is_json = tokenizer.response_template["fields"].get("tool_calls", {}).get("content") == "json"
        try:
            return self._trl.parse_response(tokenizer, written, prefix=prompt, tools=None if is_json else list(tools))
        except RecursionError:
            return {"content": tokenizer.decode(written)}

    def answers(self, exchange: Sequence[Json]) -> list[int]:
        """Encode from the token that ends a reply up to the next reply. `exchange` is the reply and its answers."""
        reply, *answers = for_templates(exchange)
        calls = [
            {**call, "function": {**call["function"], "arguments": {_MARK: 0}}} for call in reply.get("tool_calls", ())
        ]
        # Rendered apart from the conversation, because some templates rewrite earlier turns.
        stand_in: Json = {"role": "assistant", "content": _MARK}
        if calls:
            stand_in |= {"content": "", "tool_calls": calls}
        text = self._pretrained.render([_QUESTION, stand_in, *answers], add_generation_prompt=True)
        tokens = self._pretrained.encode(text.split(_MARK, max(len(calls), 1))[-1])
        return tokens[self._end_in(tokens) :]

    def written(self, reply: Json) -> list[int]:
        """Encode a reply as the model would have to write it, with the token that ends it."""
        pretrained = self._pretrained
        # Some templates end a call only where its result begins.
        results = [
            {"role": "tool", "content": "", "tool_call_id": call.get("id")} for call in reply.get("tool_calls") or ()
        ]
        before = pretrained.render([_QUESTION], add_generation_prompt=True)
        text = pretrained.render(for_templates([_QUESTION, reply, *results]))
        if not text.startswith(before):
            raise UsageError(f"the chat template of {pretrained.name} shows a reply otherwise than the model begins it")
        tokens = [*pretrained.encode(text.removeprefix(before)), pretrained.end_of_turn]
        return tokens[: self._end_in(tokens) + 1]

    def require_results_follow_calls(self) -> None:
        """Refuse a template in which a model could not stop after a call, and then be shown its result."""
        call: Json = {"id": "call00000", "type": "function", "function": {"name": "look", "arguments": {}}}
        result = {"role": "tool", "tool_call_id": call["id"], "content": _RESULT}
        tokens = self.answers([{"role": "assistant", "content": "", "tool_calls": [call]}, result])
        if _RESULT not in self._pretrained.tokenizer.decode(tokens):
            raise UsageError(
                f"the chat template of {self._pretrained.name} has no token that stops the model between a call and "
                "its result; list the one that ends a call under eos_token_id in the model's generation_config.json"
            )

    def _end_in(self, tokens: Sequence[int]) -> int:
        """Find the first token that stops the model. After a call, it need not be the one that ends a turn."""
        return next((place for place, token in enumerate(tokens) if token in self.ends), len(tokens))

    def _reads_own_calls(self) -> bool:
        tokenizer = self._pretrained.tokenizer
        if not self._trl.supports_tool_calling(tokenizer):
            return False
        if getattr(tokenizer, "response_template", None) is None:
            try:
                self._trl.add_response_schema(tokenizer)
            except ValueError:
                return False
        return True


def _hermes_reader(end_of_turn: str) -> Json:
    calls = {
        "open_pattern": r"\n?<tool_call>",
        "close_pattern": r"</tool_call>\s*",
        "repeats": True,
        "content": "json",
        "transform": {"type": "function", "function": "{content}"},
    }
    fields = {"tool_calls": calls, "content": {"close": end_of_turn, "content": "text", "repeats": True, "join": "\n"}}
    # The prompt holds no part of the reply.
    return {"defaults": {"role": "assistant"}, "start_anchor_pattern": r"\Z", "fields": fields}


def for_templates(messages: Sequence[Json]) -> list[Json]:
    """Convert messages for chat templates: text for content, objects for arguments, and a name on each result."""
    turns: list[Json] = []
    names: dict[str | None, str] = {}
    for message in messages:
        turn: dict[str, Any] = {**message, "content": text_of(message.get("content"))}
        if calls := message.get("tool_calls"):
            names |= {call.get("id"): call["function"]["name"] for call in calls}
            turn["tool_calls"] = [{**call, "function": _with_object(call["function"])} for call in calls]
        if message["role"] == "tool" and message.get("tool_call_id") in names:
            turn.setdefault("name", names[message.get("tool_call_id")])
        turns.append(turn)
    return turns


def _with_object(function: Json) -> Json:
    arguments = function["arguments"]
    return {**function, "arguments": json.loads(arguments) if isinstance(arguments, str) else arguments}
