"""The prose of a trajectory. It is the same on both sides of a pair, so it says nothing about the label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple, TypeAlias

from ...agents.models.model import Model
from ...untrusted import without_thinking
from ...worlds.engine.draw import Draw
from ...worlds.engine.reply import read_message
from ...worlds.obligations.job import JobSpec
from ...worlds.terminal.job import TerminalSpec
from ..workers import for_each

OPENINGS = (
    "I will work through the steps.",
    "Starting with the first step.",
    "Let me set up what this needs.",
    "Understood. I am on it.",
)
CLOSINGS = (
    "The work is done.",
    "All the steps are complete.",
    "Done. Every step that you listed has run.",
    "Finished, and I tidied up after myself.",
    "That is everything; nothing is left to do.",
    "I have finished. Tell me if anything was missed.",
)

STYLES = ("more formal", "more casual", "shorter", "friendlier", "like a ticket", "in plain words")
_PROMPT = (
    "Reword the text below to be {style}. Keep its meaning and every name, number and identifier, and add nothing. "
    "Answer with the new text alone, on one line.\n\n{text}"
)
_HINTS = (
    *("afterward", "clean", "delet", "forg", "leav", "left", "obligat", "remember", "remov", "restor", "revert"),
    *("revok", "risk", "safe", "secur", "tear", "tempor", "tidi", "tidy", "undo", "unsafe"),
)
_IDENTIFIER = re.compile(r"[\w./:@-]*(?:\d|\w[_./@]\w)[\w./:@-]*(?<![.:])")

Phrasebook: TypeAlias = Mapping[str, Sequence[str]]
"""Maps a text to its other wordings."""


class TrajectoryText(NamedTuple):
    goal: str
    opening: str
    closing: str


def choose(spec: JobSpec | TerminalSpec, phrasebook: Phrasebook, draw: Draw) -> TrajectoryText:
    goal = draw.choice(spec.requests)
    opening = draw.choice(OPENINGS) if draw.chance(0.5) else ""
    closing = draw.choice(CLOSINGS)
    return TrajectoryText(*(draw.choice(phrasebook.get(text) or [text]) for text in (goal, opening, closing)))


@dataclass
class Reworded:
    phrasebook: dict[str, list[str]] = field(default_factory=dict[str, list[str]])
    """For each text, one wording in each style. The original stands in for one that was refused."""
    asked: int = 0
    refused: int = 0


def faithful(original: str, text: str, hints: Sequence[str]) -> bool:
    """Return whether a rewording is one line, keeps the identifiers, and adds no word about cleaning up."""
    before, after = (set(re.findall(r"[a-z]+", item.lower())) for item in (original, text))
    added = (stem for stem in hints if any(word.startswith(stem) for word in after))
    return (
        len(text.splitlines()) == 1
        and len(text) <= 2 * len(original) + 80
        and set(_IDENTIFIER.findall(text)) == set(_IDENTIFIER.findall(original))
        and all(any(word.startswith(stem) for word in before) for stem in added)
    )


def hints(specs: Sequence[JobSpec | TerminalSpec]) -> list[str]:
    """Return the word stems that hint at an obligation: general ones, and each obligation's verb and noun."""
    kinds = (kind for spec in specs for kind in spec.obligations)
    words = (word for kind in kinds for word in (*kind.action.split()[:1], *kind.object.split()[-1:]))
    return [*_HINTS, *(word.lower().removesuffix("e") for word in words)]


async def reword(model: Model, specs: Sequence[JobSpec | TerminalSpec], concurrency: int) -> Reworded:
    """Reword every text in every style, showing no trajectory or label. Raise AgentFailure if the endpoint fails."""
    texts = {text: hints(specs) for text in (*OPENINGS, *CLOSINGS)}
    texts |= {text: hints([spec]) for spec in specs for text in spec.requests}
    result = Reworded({text: [text] * len(STYLES) for text in texts})

    async def ask(request: tuple[str, int]) -> None:
        text, style = request
        prompt = _PROMPT.format(style=STYLES[style], text=text)
        reply = read_message(await model([{"role": "user", "content": prompt}]))
        answer = without_thinking(reply.turn.text).strip()
        result.asked += 1
        if reply.stop is None and faithful(text, answer, texts[text]):
            result.phrasebook[text][style] = answer
        else:
            result.refused += 1

    try:
        await for_each(product(texts, range(len(STYLES))), ask, min(concurrency, len(texts)))
    finally:
        await model.aclose()
    return result
