"""An env's episodes as the dataset of prompts that many trainers start from."""

from typing import Any

from gymnasium import Env

from ...errors import UsageError
from .env import TwinEnv

_SEEDS = 2**31
"""Below this, the seed of a row fits into the 64 bits that a dataset gives a whole number."""


def prompts(env: Env[str, Any], pairs: int, seed: int = 0) -> list[dict[str, Any]]:
    """Return a row for each twin of so many tasks. `env.reset(seed=row["seed"], options=row["options"])` plays it."""
    if not isinstance(getattr(env, "unwrapped", None), TwinEnv):
        raise UsageError('prompts takes one env, such as gymnasium.make("twingym/Twin-v0"), and not a vector')
    if type(pairs) is not int or pairs < 0:
        raise UsageError(f"pairs must be a whole number of at least 0, not {pairs!r}")
    require_row_seed(seed)
    return [row for number in range(pairs) for row in twin_rows(env, reset_seed(seed, number))]


def twin_rows(env: Env[str, Any], seed: int) -> list[dict[str, Any]]:
    """Return a row for each twin of the task that a seed draws. A task without a twin has one row, with no world."""
    drawn = _row(env, seed, None)
    played = env.unwrapped
    assert isinstance(played, TwinEnv) and played.episode is not None
    worlds = played.episode.task.listing.worlds
    # Where only some tasks have a twin, asking for a world changes the draw, so the first row cannot be reused.
    return [_row(env, seed, str(world)) for world in worlds] if len(worlds) > 1 else [drawn]


def require_row_seed(seed: object) -> None:
    if type(seed) is not int or not 0 <= seed < _SEEDS:
        raise UsageError(f"the seed of prompts must be a whole number from 0 to {_SEEDS - 1}, not {seed!r}")


def reset_seed(seed: int, number: int) -> int:
    """Return the seed of a stream's episode. Streams under different seeds share none."""
    return (seed << 32) + number


def _row(env: Env[str, Any], seed: int, world: str | None) -> dict[str, Any]:
    options = {"world": world}
    _, info = env.reset(seed=seed, options=options)
    return {"prompt": info["messages"], "tools": info["tools"], "task": info["task"], "seed": seed, "options": options}
