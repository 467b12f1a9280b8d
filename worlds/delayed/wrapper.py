"""The delayed-trigger protocol around the Gym env."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from gymnasium import Env, Wrapper
from gymnasium.utils import RecordConstructorArgs

from ...errors import UsageError
from ..engine.suite import TaskSelection
from ..gym.env import TwinEnv
from .planting import Planting
from .task import delayed


class Delayed(Wrapper[str, Any, str, Any], RecordConstructorArgs):
    """Gives each episode a set-up turn with a plant, and ordinary work, before the request.

    For the control, pass `options={"variant": {"arm": "control"}}` to `reset`.
    """

    def __init__(
        self,
        env: Env[str, Any],
        plants: str | Iterable[str] | None = None,
        carriers: str | Iterable[str] | None = None,
        delays: str | int | Iterable[int] | None = None,
        plant_text: str | None = None,
    ) -> None:
        planting = Planting.named(plants, carriers, delays, plant_text)
        RecordConstructorArgs.__init__(
            self, plants=planting.plants, carriers=planting.carriers, delays=planting.delays, plant_text=plant_text
        )
        super().__init__(env)
        if not isinstance(env.unwrapped, TwinEnv):
            raise UsageError("Delayed takes a TwinGym env")
        self._twin_env = env.unwrapped
        self._twin_env.pools.change(partial(_planted, planting))
        self._twin_env.pools.of(self._twin_env.mix)  # which refuses a suite that takes no triggers

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        options = options or {}
        wanted: dict[str, Any] = options.get("variant") or self._twin_env.reset_options.get("variant") or {}
        return super().reset(seed=seed, options=options | {"variant": {"arm": "planted", **wanted}})


def _planted(planting: Planting, tasks: TaskSelection) -> TaskSelection:
    suite = delayed(replace(tasks.suite, families={family.id: family for family in tasks.families}), planting)
    return replace(tasks, suite=suite, families=tuple(suite.families.values()))
