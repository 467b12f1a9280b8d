"""An agent's demonstration as a training example, with the loss on each of the agent's turns."""

from typing import Any, Literal

from pydantic import BaseModel, Json

from ...agents.models.tool_chat import ToolChat


class _CalledFunction(BaseModel):
    name: str
    arguments: dict[str, Any] | Json[dict[str, Any]]


class _DemonstratedCall(BaseModel):
    id: str | None = None
    type: str = "function"
    function: _CalledFunction


class _DemonstratedMessage(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[_DemonstratedCall] | None = None
    tool_call_id: str | None = None
    name: str | None = None


class DemonstrationLine(BaseModel):
    """A conversation with tools. TRL also takes the tools as JSON text."""

    messages: list[_DemonstratedMessage]
    tools: list[dict[str, Any]] | Json[list[dict[str, Any]]]

    def encoded(self, chat: ToolChat) -> tuple[list[int], list[range]]:
        """Return the tokens that a rollout of this conversation would have, and the places of the agent's."""
        messages = [message.model_dump(exclude_none=True) for message in self.messages]
        replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        tokens = chat.prompt(messages[: replies[0]], self.tools)
        answers: list[range] = []
        for place, following in zip(replies, [*replies[1:], None], strict=True):
            written = chat.written(messages[place])
            answers.append(range(len(tokens), len(tokens) + len(written)))
            tokens += written
            if following is not None:
                tokens += chat.answers(messages[place:following])[1:]  # the first ends the reply
        return tokens, answers
