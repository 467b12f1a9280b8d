"""A Hugging Face model in this process, as a judge or an agent."""

import asyncio
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock
from typing import Any, NamedTuple, TypeVar

from ...errors import AgentFailure, UsageError, describe
from ...untrusted import Json
from ..adapters import AgentAdapter, Ask
from .messages import Stop, reply
from .pretrained import Pretrained, library
from .tool_chat import ToolChat

MAX_TOKENS = 512
_CACHED_REPLIES = 1024

T = TypeVar("T")


class AnswerFork(NamedTuple):
    """Where one answer parts from the others: after the tokens that they share, it goes on with `token`."""

    shared: tuple[int, ...]
    token: int


class ForkProbability(NamedTuple):
    probability: float
    input_tokens: int


class LocalModel(AgentAdapter):
    """A local model, and its own adapter. `await model(messages)` returns its next message, decoded greedily."""

    def __init__(self, name: str, max_tokens: int | None = None, *, calls_tools: bool = False) -> None:
        self._max_tokens = MAX_TOKENS if max_tokens is None else max_tokens
        if self._max_tokens < 1:
            raise UsageError(f"max_tokens must be a whole number above 0, not {max_tokens!r}")
        self._pretrained = pretrained = Pretrained(name)
        device = library("torch").accelerator.current_accelerator(check_available=True)
        weights = pretrained.weights("auto" if device else "float32")
        self._ends = pretrained.ends(weights)
        self._chat = ToolChat(pretrained, self._ends) if calls_tools else None
        self._digest = pretrained.digest(weights)
        # The publisher's settings may sample, or penalise the repetition that a JSON list is made of.
        weights.generation_config = library("transformers").GenerationConfig(
            do_sample=False, eos_token_id=self._ends, pad_token_id=pretrained.end_of_turn
        )
        self._weights = weights.to(device or "cpu").eval()
        self._busy = Lock()
        self._abandoned = Event()
        # A task's episodes are the same conversation until a tool's answer differs.
        self._generate_cached = lru_cache(_CACHED_REPLIES if calls_tools else 0)(self._generate)
        self._last: tuple[list[int], Any] | None = None

    @property
    def identity(self) -> Json:
        return {
            "kind": "local model",
            "name": self._pretrained.name,
            "weights_digest": self._digest,
            "max_tokens": self._max_tokens,
        }

    @property
    def concurrency(self) -> int | None:
        return 1

    def for_family(self, spec: object, seed: object) -> Ask:
        return self

    @property
    def folder(self) -> Path | None:
        """Where the weights are, unless they come from the Hub."""
        path = Path(self._pretrained.source)
        return path if path.is_absolute() else None

    async def __call__(
        self, messages: Sequence[Json], tools: Sequence[Json] = (), *, avoiding: AnswerFork | None = None
    ) -> Json:
        """Return the next message. Raise AgentFailure if there is none, as when memory runs out."""
        if tools and self._chat is None:
            raise UsageError("this local model was loaded without calls_tools")
        abandoned = Event()
        try:
            return await _in_thread(lambda: self._reply(messages, tools, abandoned, avoiding))
        finally:
            abandoned.set()  # so that Ctrl-C waits for one token, not for the whole answer

    def fork(self, answer: str, other: str) -> AnswerFork:
        """Find where `answer` parts from those that begin like `other`."""
        ours, theirs = self._pretrained.answer(answer), self._pretrained.answer(other)
        place = next(place for place, token in enumerate(ours) if token != theirs[place])
        return AnswerFork(tuple(ours[:place]), ours[place])

    async def probability(self, messages: Sequence[Json], fork: AnswerFork) -> ForkProbability | None:
        """Return how likely the reply is to take the fork's token, or None if the messages leave no room for one."""
        return await _in_thread(lambda: self._probability(messages, fork))

    def _probability(self, messages: Sequence[Json], fork: AnswerFork) -> ForkProbability | None:
        torch = library("torch")
        with self._busy:
            prompt = [*self._pretrained.prompt(messages), *fork.shared]
            if len(prompt) >= self._pretrained.context:
                return None
            tokens = torch.tensor([prompt], device=self._weights.device)
            result = self._weights.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                max_new_tokens=1,
                output_logits=True,
                return_dict_in_generate=True,
            )
        probability = result.logits[0][0].cpu().double().softmax(dim=0)[fork.token].item()
        if math.isnan(probability):  # no comparison with it holds, so it would pass for an empty answer
            raise RuntimeError("its probabilities are not numbers")
        return ForkProbability(probability, len(prompt))

    def _reply(
        self, messages: Sequence[Json], tools: Sequence[Json], abandoned: Event, avoiding: AnswerFork | None
    ) -> Json:
        pretrained = self._pretrained
        chat = self._chat
        start, banned = (avoiding.shared, (avoiding.token, *self._ends)) if avoiding else ((), ())
        with self._busy:
            prompt = chat.prompt(messages, tools) if chat else pretrained.prompt(messages)
            room = min(self._max_tokens, pretrained.context - len(prompt) - len(start))
            if room < 1 or abandoned.is_set():
                return reply(stop=Stop.CONTEXT_OVERFLOW, model=pretrained.name)
            self._abandoned = abandoned
            written = (*start, *self._generate_cached((*prompt, *start), room, banned))
            ended = written[-1] in self._ends
            said = written[:-1] if ended else written
            if chat:
                message = chat.read(prompt, list(said), tools)
            else:
                message = {"content": pretrained.tokenizer.decode(said, clean_up_tokenization_spaces=False)}
        cut_off = "length" if room == self._max_tokens else "model_length"
        return reply(
            message,
            usage={"input_tokens": len(prompt), "output_tokens": len(written)},
            finish_reason="stop" if ended else cut_off,
            model=pretrained.name,
        )

    def _generate(self, prompt: tuple[int, ...], room: int, banned: tuple[int, ...]) -> tuple[int, ...]:
        """Continue the prompt. The first token is none of `banned`."""
        torch = library("torch")
        device = self._weights.device

        def stop(*_: object, **__: object) -> Any:
            if self._abandoned.is_set():
                raise RuntimeError("the reply was abandoned")  # half a reply must not be cached
            return torch.tensor([False], device=device)

        tokens = torch.tensor([prompt], device=device)
        result = self._weights.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=room,
            begin_suppress_tokens=list(banned) or None,
            stopping_criteria=[stop],
            use_cache=True,
            return_dict_in_generate=True,
            **self._reuse(list(prompt)),
        )
        whole = result.sequences[0].tolist()
        cache = result.cache
        if self._chat and getattr(cache, "is_croppable", False) and not any(cache.is_sliding):
            self._last = whole[:-1], cache
        return tuple(whole[len(prompt) :])

    def _reuse(self, prompt: list[int]) -> dict[str, Any]:
        """Take the attention cache of the last conversation, cropped to the part that this prompt shares with it."""
        if self._last is None:
            return {}
        tokens, cache = self._last
        self._last = None
        same = [old == new for old, new in zip(tokens, prompt[:-1], strict=False)]
        shared = same.index(False) if False in same else len(same)
        cache.crop(shared - len(tokens))
        return {"cache": cache}


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except (RuntimeError, MemoryError) as error:
        raise AgentFailure(f"the model raised {describe(error)}") from error
