"""Makes the env behind the Gym id. It is apart from `api`, so that an env does not import the runner."""

import os
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

from .option_model import takes_options
from .settings import TASKS, Settings
from .suites.mixing import mixed_tasks
from .suites.registry import ignored_options
from .worlds.engine.options import EpisodeOptions
from .worlds.engine.reward import Reward, read_reward
from .worlds.engine.split import Split
from .worlds.gym.env import TwinEnv
from .worlds.gym.mix import Mix
from .worlds.gym.task_pool import TaskPools

_ENDLESS = 10**9
"""Tasks for each family, for a training split."""
_KEYWORDS = [
    *(name for name in Settings.section(TASKS) if name != "limit"),
    *EpisodeOptions.model_fields,
    "repo",
    "arm",
]


@takes_options(Settings, _KEYWORDS)
def make_env(
    suite: str | os.PathLike[str] = "core",
    *,
    reward: Reward | Mapping[str, float] | None = None,
    mix: Mapping[str, Any] | None = None,
    text_calls: bool = False,
    render_mode: str | None = None,
    **options: Any,
) -> TwinEnv:
    """The options are those of a run. `seed` picks the tasks, and `reset(seed=...)` picks among them."""
    settings = Settings.parse(**options)
    env = env_for(suite, settings, mix, reward, text_calls, render_mode)
    for warning in without_effect(env, settings):
        warnings.warn(warning, stacklevel=2)
    return env


def without_effect(env: TwinEnv, settings: Settings) -> list[str]:
    """Return a warning for each option that does nothing in the env's suite. In a mix, it may be meant for another."""
    if env.mix.suite:
        return []
    return ignored_options(settings, env.tasks.suite.protocol, env.tasks.suite.name)


def env_for(
    suite: str | os.PathLike[str],
    settings: Settings,
    mix: object = None,
    reward: Reward | Mapping[str, float] | None = None,
    text_calls: bool = False,
    render_mode: str | None = None,
) -> TwinEnv:
    if settings.tasks_per_family is None and settings.split in (Split.TRAIN, Split.TRAIN_ALL):
        settings = settings.model_copy(update={"tasks_per_family": _ENDLESS})
    pools = TaskPools(partial(mixed_tasks, suite, settings))
    options = settings.part(EpisodeOptions)
    return TwinEnv(pools, Mix.read({} if mix is None else mix), options, read_reward(reward), text_calls, render_mode)
