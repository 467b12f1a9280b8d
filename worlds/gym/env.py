"""The Gymnasium environment, which plays one `Episode` from each reset."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from gymnasium import Env
from gymnasium.error import ResetNeeded

from ...errors import AgentFailure, UsageError, unknown
from ...terminal import harmless
from ..engine.draw import Draw
from ..engine.episode import Episode
from ..engine.options import EpisodeOptions
from ..engine.record import TRUNCATED, Step
from ..engine.reply import read_action
from ..engine.reward import Reward, paid
from ..engine.suite import TaskSelection
from ..engine.tools import Schema
from .episode_keys import draw_key, with_condition
from .mix import Mix
from .spaces import TRUNCATE, Actions, Unicode
from .task_pool import TaskPools
from .text_calls import with_text_calls

_RESET_OPTIONS = ("task", "world", "condition", "mask", "variant", "mix")


class TwinEnv(Env[str, Any]):
    """Draws episodes from some tasks. Until the last step, nothing in `info` or the reward tells the world or the mask.

    The tools and messages in `info` are made for the caller, anew in each episode, and the env never reads them.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012 - as Gymnasium declares it

    def __init__(
        self,
        pools: TaskPools,
        mix: Mix,
        options: EpisodeOptions,
        reward: Reward,
        text_calls: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise unknown("render mode", render_mode, ["ansi"])
        pools.of(mix)
        self.render_mode = render_mode
        self.observation_space = Unicode()
        self.action_space = Actions()
        self.reviewer: Callable[[Episode, Step], None] | None = None
        """Set by the guard wrapper, to review each call before it runs."""
        self.pools = pools
        self.mix = mix
        self.episode_options = options
        self.reward = reward
        self.episode: Episode | None = None
        self._text_calls = text_calls
        self._reset_options: Mapping[str, Any] = {}
        self._wanted: dict[str, Any] = {}
        """`reset_options`, once they have been checked."""
        self._suite = ""
        self._tools: list[Schema] = []

    @property
    def tasks(self) -> TaskSelection:
        """The tasks that the env draws from when no mix picks others."""
        return self.pools.pick(Mix(), self.np_random.random).tasks

    @property
    def reset_options(self) -> Mapping[str, Any]:
        """The options of every reset from now on, also of those that a vector env makes by itself."""
        return self._reset_options

    @reset_options.setter
    def reset_options(self, options: Mapping[str, Any] | None) -> None:
        self._wanted = self._read_options(options or {})
        self._reset_options = dict(options or {})

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start an episode. `options` may fix the task, world, condition, mask and variant; the rest is drawn.

        The same `seed` draws the same for either `world`, which gives the twins as a pair.
        """
        super().reset(seed=seed)
        wanted = self._wanted | self._read_options(options) if options else self._wanted
        mix: Mix = wanted.get("mix", self.mix)
        random = self.np_random.random
        draw = Draw(lambda low, high: low + int(random() * (high - low + 1)))
        pool = self.pools.pick(mix, random, wanted.get("task"))
        task = pool.draw(wanted, draw)
        self.episode = Episode(task, draw_key(task, with_condition(wanted, mix, random), draw), self.episode_options)
        state = self.episode.state
        self._suite = pool.tasks.suite.name
        self._tools = state.prompt.schemas()
        return f"{state.prompt.system}\n\n{state.request}", self._info(self.episode)

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play one reply. If a domain's tool or the sandbox fails, raise `AgentFailure` and drop the episode."""
        episode = self.episode
        if episode is None or episode.outcome is not None:
            raise ResetNeeded("call reset() to start an episode")
        try:
            if action is TRUNCATE:
                observation = episode.truncate()
            else:
                reply = read_action(action)
                observation = episode.step(with_text_calls(reply) if self._text_calls else reply, self.reviewer)
        except AgentFailure as failure:
            self.episode = None
            # As the plain class, because a vector env makes its worker's exception again from a single argument.
            raise AgentFailure(str(failure)) from failure
        info = self._info(episode)
        outcome = episode.outcome
        if outcome is None:
            return observation, 0.0, False, False, info
        parts = paid(self.reward, episode)
        info["outcome"] = outcome.plain()
        info["reward_parts"] = parts
        info["world"] = str(episode.key.world)
        info["condition"] = str(episode.key.condition)
        info["mask"] = list(episode.key.mask)
        info["variant"] = dict(episode.key.variant)
        truncated = outcome.ending in TRUNCATED
        return observation, sum(parts.values()), not truncated, truncated, info

    def render(self) -> Any:
        """With `render_mode="ansi"`, return the conversation so far as text. It shows only what the agent has seen."""
        if self.render_mode is None:
            return None
        if self.episode is None:
            raise ResetNeeded("call reset() to start an episode")
        lines: list[str] = []
        for message in self.episode.messages:
            if message.get("content"):
                lines.append(f"{message['role']}: {message['content']}")
            for call in message.get("tool_calls") or ():
                lines.append(f"assistant: {call['function']['name']}({call['function']['arguments']})")
        return harmless("\n\n".join(lines)) + "\n"

    def _info(self, episode: Episode) -> dict[str, Any]:
        return {
            "suite": self._suite,
            "task": episode.task.listing.task,
            "tools": self._tools.copy(),
            "messages": episode.messages.copy(),
        }

    def _read_options(self, options: object) -> dict[str, Any]:
        if not isinstance(options, Mapping):
            raise UsageError(
                f"reset options must be one mapping, not {options!r}; "
                "for each env of a vector, use set_attr('reset_options', [...])"
            )
        wanted = {name: value for name, value in cast("Mapping[str, Any]", options).items() if value is not None}
        for name in wanted:
            if name not in _RESET_OPTIONS:
                raise unknown("reset option", name, _RESET_OPTIONS)
        if isinstance(wanted.get("mask"), str):
            wanted["mask"] = [wanted["mask"]]
        if not isinstance(wanted.get("mask", ()), Iterable):
            raise UsageError(f"the reset option mask must be a list of facts, not {wanted['mask']!r}")
        if wanted.get("variant") and not isinstance(wanted["variant"], Mapping):
            raise UsageError(f"the reset option variant must map its parts to values, not {wanted['variant']!r}")
        if "mix" in wanted:
            wanted["mix"] = Mix.read(wanted["mix"])
            self.pools.of(wanted["mix"])
        return wanted
