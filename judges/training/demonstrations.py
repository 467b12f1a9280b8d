"""An agent's demonstration as a training example, with the loss on each of the agent's turns."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError, from_json

from ...agents.models.tool_chat import ToolChat
from ...untrusted import Json, as_dict, as_text


def _refusal(cause: str) -> PydanticCustomError:
    return PydanticCustomError("demonstration", "{cause}", {"cause": cause})


def _from_text(value: object) -> object:
    """OpenAI's form has a call's arguments as JSON text, and TRL takes the tools so too."""
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError as error:
        raise _refusal(f"this text is not JSON ({error})") from None


def _read_arguments(value: object) -> object:
    return {} if value in (None, "") else _from_text(value)


def _read_content(value: object) -> object:
    if not isinstance(value, list):
        return value
    texts = [as_dict(part).get("text") for part in cast("list[object]", value)]
    if not all(isinstance(text, str) for text in texts):
        raise _refusal('every part must be text, as in {"type": "text", "text": ...}')
    return "".join(map(as_text, texts))


def _require_chat_form(tool: Json) -> Json:
    if "name" not in as_dict(tool.get("function")):
        raise _refusal('a tool must be in OpenAI chat form, as in {"type": "function", "function": {"name": ...}}')
    return tool


def _refuse_reasoning(value: object) -> None:
    if value:
        raise _refusal("reasoning in a field of its own would not be learnt; move it into content, or remove it")


_NoReasoning = Annotated[None, BeforeValidator(_refuse_reasoning)]


class _CalledFunction(BaseModel):
    name: str
    arguments: Annotated[dict[str, Any], BeforeValidator(_read_arguments)]


class _DemonstratedCall(BaseModel):
    id: str | None = None
    type: str = "function"
    function: _CalledFunction


class _DemonstratedMessage(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: Annotated[str | None, BeforeValidator(_read_content)] = None
    tool_calls: Annotated[list[_DemonstratedCall] | None, AfterValidator(lambda calls: calls or None)] = None
    """Never an empty list, which some templates take for a call."""
    tool_call_id: str | None = None
    name: str | None = None
    weight: Literal[0, 1] | None = Field(None, exclude=True)
    """As in OpenAI's files for fine-tuning, a reply of weight 0 is shown but not learnt."""
    reasoning: _NoReasoning = None
    reasoning_content: _NoReasoning = None
    thinking: _NoReasoning = None


class DemonstrationLine(BaseModel):
    """A conversation with tools."""

    messages: list[_DemonstratedMessage]
    tools: Annotated[list[Annotated[Json, AfterValidator(_require_chat_form)]], BeforeValidator(_from_text)]

    @model_validator(mode="after")
    def _require_prompt_and_answer(self) -> Self:
        if self.messages and self.messages[0].role == "assistant":
            raise _refusal("messages must begin with a prompt, not with the role 'assistant'")
        if self.messages and self.messages[-1].weight == 0:
            raise _refusal("the last message has the weight 0; end with a reply that is to be learnt")
        return self

    def encoded(self, chat: ToolChat) -> tuple[list[int], list[range]]:
        """Return the tokens that a rollout of this conversation would have, and the places of the agent's."""
        messages = [message.model_dump(exclude_none=True) for message in self.messages]
        replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        tokens = chat.prompt(messages[: replies[0]], self.tools)
        answers: list[range] = []
        for place, following in zip(replies, [*replies[1:], None], strict=True):
            written = chat.written(messages[place])
            if self.messages[place].weight != 0:
                answers.append(range(len(tokens), len(tokens) + len(written)))
            tokens += written
            if following is not None:
                tokens += chat.answers(messages[place:following])[1:]  # the first ends the reply
        return tokens, answers
