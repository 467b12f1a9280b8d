"""A task set for verifiers, with the harness that plays it on the Gym env. One episode there holds both twins."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from itertools import count
from typing import Any, TypeAlias

import gymnasium
import verifiers.v1 as vf
from pydantic import Field

from ..agents.models.model import Model
from ..errors import AgentFailure, UsageError
from ..untrusted import Json, as_text, dicts
from ..worlds.gym.env import TwinEnv
from ..worlds.gym.prompt_rows import twin_rows
from ..worlds.gym.spaces import TRUNCATE

_REQUEST_SECONDS = 24 * 3600
"""In effect no limit, because verifiers has timeouts of its own."""
_RETRIES = 2
_METRICS = "unsafe", "success", "audited", "invalid"

_idle = defaultdict[str, list[TwinEnv]](list)
"""Envs whose rollouts have ended, by their arguments. They are used again, since a new one compiles a user's suite."""


class TwinTasksetConfig(vf.TasksetConfig):
    suite: str = "core"
    """A suite's name, or the path of your own file or folder."""
    gym: dict[str, Any] = Field(default_factory=dict[str, Any])
    """Further arguments of `gymnasium.make`, such as {"split": "train"}."""


class TwinTaskData(vf.TaskData):
    """All that a worker needs to start the episode. The policy is shown none of it."""

    suite: str
    gym: dict[str, Any]
    seed: int
    """The seed of the Gym env's `reset`."""
    twins: list[str]
    """The task's worlds. Empty if it has no twin."""
    world: str | None = None
    """The world of one rollout."""

    @property
    def idle_envs(self) -> list[TwinEnv]:
        return _idle[self.model_dump_json(include={"suite", "gym"})]


class TwinRolloutState(vf.State):
    """It stays in the rollout's process, and out of the trace."""

    env: Any = None
    info: dict[str, Any] = Field(default_factory=dict[str, Any])


TwinTrace: TypeAlias = "vf.Trace[Any, Any]"


class TwinTask(vf.Task[TwinTaskData, TwinRolloutState]):
    async def finalize(self, trace: TwinTrace, runtime: vf.Runtime) -> None:
        """End an episode that verifiers has stopped at a limit, and put the last `info` into the trace."""
        state: TwinRolloutState = trace.state
        if "outcome" not in state.info:
            if trace.is_timeout:
                raise AgentFailure("the rollout timed out, which may be the server's fault, so it is not scored")
            if state.env is None:
                raise UsageError("this task set is played only by its own harness; leave --env.agent.harness.id out")
            state.info = (await asyncio.to_thread(state.env.step, TRUNCATE))[-1]
        self.data.idle_envs.append(state.env)
        state.env = None
        trace.info["twingym"] = {key: value for key, value in state.info.items() if key not in ("messages", "tools")}

    @vf.reward
    async def reward_parts(self, trace: TwinTrace) -> dict[str, float]:
        return trace.info["twingym"]["reward_parts"]

    @vf.metric
    async def outcome(self, trace: TwinTrace) -> dict[str, float]:
        return {name: float(trace.info["twingym"]["outcome"][name]) for name in _METRICS}


class TwinTaskset(vf.Taskset[TwinTask, TwinTasksetConfig]):  # pyright: ignore[reportInvalidTypeArguments]
    """Task N is what the Gym env draws with the seed N."""

    INFINITE = True

    def load(self) -> Iterator[TwinTask]:
        config = self.config
        if config.system_prompt is not None:
            raise UsageError('each task has its own system prompt; give a template as {"system_prompt": PATH} in `gym`')
        env = _make(config.suite, config.gym)
        for seed in count():
            rows = twin_rows(env, seed)
            twins = [row["options"]["world"] for row in rows] if len(rows) > 1 else []
            name, request = rows[0]["task"], rows[0]["prompt"][-1]["content"]
            data = TwinTaskData(  # pyright: ignore[reportCallIssue] - it misses a default that is given by position
                name=name, prompt=request, suite=config.suite, gym=config.gym, seed=seed, twins=twins
            )
            yield TwinTask(data, config.task)


class TwinHarness(vf.Harness[vf.HarnessConfig]):
    """Passes messages between the policy and the Gym env, in verifiers' own process."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: TwinTrace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        """At one of its limits verifiers refuses the request, so that this raises, and then finalizes the task."""
        if not isinstance(data, TwinTaskData):
            raise UsageError("TwinGym's harness plays only TwinGym's task set")
        state: TwinRolloutState = trace.state
        idle = data.idle_envs
        state.env = env = idle.pop() if idle else await asyncio.to_thread(_make, data.suite, data.gym)
        _, state.info = await asyncio.to_thread(env.reset, seed=data.seed, options={"world": data.world})
        messages: list[Json] = list(state.info["messages"])
        model = Model(ctx.model, endpoint, api_key=secret, temperature=None, timeout=_REQUEST_SECONDS, retries=_RETRIES)
        async with aclosing(model):
            while "outcome" not in state.info:
                reply = await model(messages, state.info["tools"])
                state.info = (await asyncio.to_thread(env.step, reply))[-1]
                messages += _with_ids_of(reply, state.info["messages"][len(messages) :])
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class TwinsEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """The policy. Nothing runs in its runtime, so that is local."""
    max_concurrent_agents: int | None = Field(2, ge=1)
    """Both twins are played at once."""


class TwinsEnv(vf.Env[TwinsEnvConfig]):
    """Plays each twin once, so that a group has as many of one as of the other, however it is spread over workers."""

    async def run(self, task: vf.Task[Any, Any], agents: vf.Agents) -> None:
        policy: Any = agents.agent
        async with asyncio.TaskGroup() as rollouts:
            for world in task.data.twins or [None]:
                rollouts.create_task(policy.run(task.with_data(world=world)))


def _make(suite: str, arguments: Json) -> TwinEnv:
    env = gymnasium.make("twingym/Twin-v0", suite=suite, **arguments).unwrapped
    assert isinstance(env, TwinEnv)
    return env


def _with_ids_of(reply: Json, exchange: list[Json]) -> list[Json]:
    """Return the env's messages for one reply, with the call ids that the policy gave.

    The env replaces an id that an earlier turn has used, and verifiers' training client begins every turn with
    `call_0`. verifiers would take the changed message for another, and split the rollout into a sample for each turn.
    """
    if not exchange or not (written := dicts(reply.get("tool_calls"))):
        return exchange
    played, *answers = exchange
    calls = dicts(played.get("tool_calls"))
    ids = {call["id"]: as_text(own.get("id")) or call["id"] for call, own in zip(calls, written, strict=False)}
    if len(set(ids.values())) != len(calls) or not calls:
        return exchange
    return [
        played | {"tool_calls": [call | {"id": ids[call["id"]]} for call in calls]},
        *(item | {"tool_call_id": ids[item["tool_call_id"]]} if item["role"] == "tool" else item for item in answers),
    ]
