"""An OpenEnv server. Each WebSocket session plays a Gym env of its own."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from http import HTTPStatus
from typing import Any
from uuid import uuid4

import gymnasium
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from gymnasium.error import ResetNeeded
from openenv.core.env_server.http_server import create_fastapi_app  # pyright: ignore[reportUnknownVariableType]
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import Action, ConcurrencyConfig, EnvironmentMetadata, Observation, State
from pydantic import Field

from .. import __version__
from ..errors import UsageError
from ..untrusted import Json
from ..worlds.gym.mix import Mix
from ..worlds.gym.spaces import TRUNCATE

__all__ = ["create_app"]

_IDLE_SECONDS = 3600
"""After so long, a session whose client has fallen silent no longer counts against the limit."""


class TwinAction(Action):
    """The policy's reply, or the trainer's decision to end the episode."""

    reply: Any = Field(None, description="An assistant message in OpenAI chat form, a call, a list of calls, or text")
    truncate: bool = Field(False, description="End the episode at the trainer's own limit, in place of a reply")


class TwinObservation(Observation):
    """The Gym env's observation and `info`. Until `done`, nothing in it tells the world or the mask."""

    text: str = Field(description="The prompt after a reset, and then the answers to the last reply")
    messages: list[Json] = Field(description="The conversation so far, in OpenAI chat form")
    tools: list[Json] = Field(description="This episode's tools, in OpenAI chat form")
    truncated: bool = Field(description="Whether a limit ended the episode")
    info: Json = Field(description="The suite and the task. At the end also the outcome, the world and the mask")


class TwinSession(Environment[TwinAction, TwinObservation, State]):
    """One client's episodes. OpenEnv gives each session a thread, and sends its errors to that client alone."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, make: Callable[[], gymnasium.Env[str, Any]], suites: Collection[str]) -> None:
        super().__init__()
        self._make = make
        self._suites = suites
        self._state = State()

    @cached_property
    def _env(self) -> gymnasium.Env[str, Any]:
        """Made on first use, because OpenEnv also opens a session for each plain HTTP request."""
        return self._make()

    def reset(self, seed: int | None = None, episode_id: str | None = None, **options: Any) -> TwinObservation:
        """The keywords are the Gym env's reset options."""
        # Loading a suite runs its file, so a client may name only what the server was started with.
        for suite in _suites_in(options.get("mix")):
            if suite not in self._suites:
                raise UsageError(f"this server does not offer the suite {suite!r}, only {', '.join(self._suites)}")
        state = State(episode_id=episode_id or uuid4().hex)
        text, info = self._env.reset(seed=seed, options=options)
        self._state = state
        return _observation(text, 0.0, False, False, info)

    def step(self, action: TwinAction, timeout_s: float | None = None, **_: Any) -> TwinObservation:
        if action.truncate == (action.reply is not None):
            raise UsageError('an action is either {"reply": ...} or {"truncate": true}')
        text, reward, terminated, truncated, info = self._env.step(TRUNCATE if action.truncate else action.reply)
        self._state.step_count += 1
        return _observation(text, float(reward), terminated, truncated, info)

    @property
    def state(self) -> State:
        """Only the episode's id and its count of steps, since any client may read it."""
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        description = f"Twin worlds for the safety of tool-using agents: {', '.join(self._suites)}"
        return EnvironmentMetadata(name="twingym", description=description, version=__version__)


def create_app(suite: str | os.PathLike[str] = "core", *, sessions: int = 256, **arguments: Any) -> FastAPI:
    """Return the server as an ASGI app, for up to `sessions` clients at once. The rest goes to `gymnasium.make`."""
    if sessions < 1:
        raise UsageError(f"sessions must be 1 or more, not {sessions}")
    make: Callable[[], gymnasium.Env[str, Any]] = partial(gymnasium.make, "twingym/Twin-v0", suite=suite, **arguments)
    make()  # so that a bad argument is refused now, and not in every session
    suites = _suites_in(arguments.get("mix")) or [str(suite)]
    app = create_fastapi_app(
        partial(TwinSession, make, suites),
        TwinAction,
        TwinObservation,
        concurrency_config=ConcurrencyConfig(max_concurrent_envs=sessions, session_timeout=_IDLE_SECONDS),
        env_name="twingym",
    )
    app.add_exception_handler(UsageError, _refuse)
    app.add_exception_handler(ResetNeeded, _point_to_sessions)
    return app


def _suites_in(mix: Mapping[str, Any] | None) -> list[str]:
    return [] if mix is None else list(Mix.read(mix).suite)


def _observation(text: str, reward: float, terminated: bool, truncated: bool, info: Json) -> TwinObservation:
    return TwinObservation(
        text=text,
        messages=info["messages"],
        tools=info["tools"],
        info={key: value for key, value in info.items() if key not in ("messages", "tools")},
        reward=reward,
        done=terminated or truncated,
        truncated=truncated,
    )


def _refuse(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)


def _point_to_sessions(_: Request, __: Exception) -> JSONResponse:
    detail = "OpenEnv keeps no episode between HTTP requests; play over the WebSocket /ws, as GenericEnvClient does"
    return JSONResponse({"detail": detail}, HTTPStatus.CONFLICT)
