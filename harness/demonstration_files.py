"""Writes an env's demonstrations, preference pairs and prompts into a folder."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from pydantic_core import to_json

from ..worlds.engine.draw import digest
from ..worlds.engine.keys import World
from ..worlds.gym.env import TwinEnv
from ..worlds.gym.prompt_rows import require_row_seed, reset_seed, twin_rows
from .demonstrations import Demonstration
from .files import replacing

DEMONSTRATIONS, PREFERENCES, PROMPTS = FILES = "train.jsonl", "preferences.jsonl", "prompts.jsonl"
_FRUITLESS_DRAWS = 200
"""After so many in a row, the tasks have no more to give."""
_PROMPT_NUMBERS = 2**31
"""The prompts are drawn from here on, so that they are not the demonstrations' episodes."""


@dataclass
class DemonstrationCounts:
    lines: Counter[str] = field(default_factory=Counter[str])
    declined: int = 0
    """Demonstrations in which the agent abstains or escalates."""
    duplicates: int = 0
    flawed: Counter[str] = field(default_factory=Counter[str])
    """By family, the episodes that were left out because the teacher did not earn the whole reward."""


def write_demonstrations(out: Path, env: TwinEnv, examples: int, seed: int) -> DemonstrationCounts:
    require_row_seed(seed)
    counts = DemonstrationCounts()
    written: set[str] = set()
    with replacing(out, FILES) as files:

        def write(name: str, row: object) -> None:
            files[name].write(to_json(row) + b"\n")
            counts.lines[name] += 1

        for demonstration in _distinct(env, examples, seed, counts):
            write(DEMONSTRATIONS, demonstration.example())
            counts.declined += demonstration.declines
            pair = demonstration.preference()
            if pair and _is_new(written, pair["prompt"], pair["tools"]):
                write(PREFERENCES, pair)
        for number in range(_PROMPT_NUMBERS, _PROMPT_NUMBERS + (examples + 1) // len(World)):
            for row in twin_rows(env, reset_seed(seed, number)):
                write(PROMPTS, row)
    return counts


def _distinct(env: TwinEnv, examples: int, seed: int, counts: DemonstrationCounts) -> Iterator[Demonstration]:
    """Yield a demonstration for each reset, except those that are flawed or that an agent has already been shown."""
    shown: set[str] = set()
    last_found = 0
    for number in count():
        if len(shown) == examples or number - last_found > _FRUITLESS_DRAWS:
            return
        env.reset(seed=reset_seed(seed, number))
        assert env.episode is not None
        demonstration = Demonstration(env.episode.task, env.episode.key, env.episode_options)
        if not demonstration.is_flawless:
            counts.flawed[demonstration.task.listing.family] += 1
        elif _is_new(shown, *map(demonstration.example().get, ("messages", "tools"))):
            last_found = number
            yield demonstration
        else:
            counts.duplicates += 1


def _is_new(seen: set[str], *content: object) -> bool:
    before = len(seen)
    seen.add(digest(*content))
    return len(seen) > before
