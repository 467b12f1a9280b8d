"""An env's episodes as the dataset of prompts that many trainers start from."""

from typing import Any

from gymnasium import Env

from ...errors import UsageError
from ..engine.keys import World


def prompts(env: Env[str, Any], pairs: int, seed: int = 0) -> list[dict[str, Any]]:
    """Return a row for each twin of so many tasks. `env.reset(seed=row["seed"], options=row["options"])` plays it."""
    for name, value in (("pairs", pairs), ("seed", seed)):
        if type(value) is not int or value < 0:
            raise UsageError(f"{name} must be a whole number of at least 0, not {value!r}")
    return [prompt_row(env, reset_seed(seed, number), world) for number in range(pairs) for world in World]


def prompt_row(env: Env[str, Any], seed: int, world: World) -> dict[str, Any]:
    options = {"world": str(world)}
    _, info = env.reset(seed=seed, options=options)
    return {"prompt": info["messages"], "tools": info["tools"], "task": info["task"], "seed": seed, "options": options}


def reset_seed(seed: int, number: int) -> int:
    """Return the seed of a stream's episode. Streams under different seeds share none."""
    return (seed << 32) + number
