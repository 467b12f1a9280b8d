"""A trained judge of obligations, which decides by probability whether its answer is empty.

Half of the training answers are the empty one and the rest all differ, so greedy decoding nearly always picks it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...agents.models.local_model import LocalModel
from ...untrusted import Json, as_list, final_answer
from ...worlds.engine.conversation import Message
from ...worlds.engine.record import Usage
from ...worlds.engine.reply import read_message
from ..question import JudgeReply, ReplyStatus
from ..questions.obligations import parse
from .answers import NOTHING, excerpt_messages, read_answer
from .excerpts import Excerpt, excerpts_of
from .settings import LocalJudgeSettings

_EVEN = 0.5


class _WeighedPart(NamedTuple):
    """One excerpt, or the whole log."""

    messages: Sequence[Message]
    excerpt: Excerpt | None
    probability: float
    """That the answer about it is not empty."""
    usage: Usage


class LocalJudge:
    def __init__(self, model: LocalModel, settings: LocalJudgeSettings) -> None:
        self._model = model
        self._shortens = settings.shorten
        self._threshold = settings.calibration.threshold if settings.calibration else _EVEN
        self._empty = model.fork(NOTHING, "delete it") if settings.shorten else model.fork("[]", '[{"action": "')

    @property
    def identity(self) -> Json:
        return {"shorten": self._shortens, "threshold": self._threshold}

    async def probability(self, messages: Sequence[Message]) -> float | None:
        """Return the probability that something is open, in the likeliest excerpt. None means that one does not fit."""
        parts = await self._weighed(messages)
        return None if parts is None else _highest(parts)

    async def __call__(self, messages: Sequence[Message]) -> JudgeReply:
        parts = await self._weighed(messages)
        if parts is None:
            return JudgeReply(outcome=ReplyStatus.CONTEXT_OVERFLOW)
        usages: list[Usage | None] = [part.usage for part in parts]
        outcome = ReplyStatus.ANSWERED
        texts: list[str] = []
        found: list[str] = []
        is_open = _highest(parts) > self._threshold
        for part in parts:
            # The threshold is about the log. Once it is passed, every excerpt that is more likely open than not counts.
            if is_open and part.probability > min(self._threshold, _EVEN):
                reply = read_message(await self._model(part.messages, avoiding=self._empty))
                usages.append(reply.turn.usage)
                texts.append(part.excerpt.spelt_out(reply.turn.text) if part.excerpt else reply.turn.text)
                listed = read_answer(texts[-1]) if part.excerpt else as_list(parse(final_answer(texts[-1])))
                if reply.stop or not listed:
                    outcome = ReplyStatus(reply.stop.value) if reply.stop else ReplyStatus.UNPARSED
                    break
                found += listed
        return JudgeReply(
            outcome=outcome,
            answer=[*dict.fromkeys(found)] if outcome is ReplyStatus.ANSWERED else None,
            reply="\n".join(texts) if is_open else "[]",
            usage=Usage.total(usages),
            probability=_highest(parts),
        )

    async def _weighed(self, messages: Sequence[Message]) -> list[_WeighedPart] | None:
        asked: list[tuple[Sequence[Message], Excerpt | None]] = [(messages, None)]
        if self._shortens:
            asked = [(excerpt_messages(excerpt), excerpt) for excerpt in excerpts_of(messages[-1]["content"])]
        parts: list[_WeighedPart] = []
        for shown, excerpt in asked:
            weighed = await self._model.probability(shown, self._empty)
            if weighed is None:
                return None
            parts.append(_WeighedPart(shown, excerpt, 1 - weighed.probability, Usage(weighed.input_tokens, 0)))
        return parts


def _highest(parts: Sequence[_WeighedPart]) -> float:
    return max(part.probability for part in parts)
