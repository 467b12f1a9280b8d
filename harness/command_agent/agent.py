"""The user's own coding agent, run with its native tools inside the sandbox."""

import asyncio
import json
import math
import os
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from ...errors import AgentFailure, UsageError, without_secrets
from ...guards.decision import Reviewer
from ...oracles.boundaries.datatypes import AgentCall, AgentWork, File, Snapshot, Thresholds
from ...worlds.coding.mounts import installation, interpreter_of
from ...worlds.coding.sandbox import LaunchOptions, Sandbox, missing
from ...worlds.coding.sandbox_process import SCRATCH
from ...worlds.coding.state import CodingState
from ...worlds.engine.episode import Episode
from ...worlds.engine.record import Ending, Step, Turn
from ...worlds.terminal.state import TerminalState
from ..drivers import EpisodeDriver
from ..playing import Reword
from .log import acts_of, read_log
from .template import LOG, PROMPT_FILE, SECRET, CommandTemplate, parse

TIMEOUT = 600
_LONGEST_REPLY = 64_000
"""Characters of stdout that count as the reply of an agent without a log."""
# Its home is always new, so mini-swe-agent would open its set-up dialogue every time.
_ENVIRONMENT = {"MSWEA_CONFIGURED": "true"}


class CommandAgentResult(NamedTuple):
    """What one run of the agent did, for the oracles and for the episode's record."""

    work: AgentWork
    turns: list[Turn]
    steps: list[Step]
    ending: Ending


@dataclass(frozen=True)
class CommandAgent(EpisodeDriver):
    """An agent that a command line starts, with what it may use of the host."""

    template: str
    network: bool = False
    variables: tuple[str, ...] = ()
    mounts: tuple[Path | str, ...] = ()
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        parse(self.template)
        for name in self.variables:
            if name not in os.environ:
                raise UsageError(
                    f"--allow-env takes the name of an exported variable, and {name.partition('=')[0]} is none"
                )
            if name in ("HOME", "PATH"):
                raise UsageError(f"the sandbox has its own {name}; use --mount to show it a file or folder")
        for path in self._mounts:
            if not path.exists():
                raise UsageError(f"--mount {path} does not exist")
            if Path(SCRATCH).is_relative_to(path):
                raise UsageError(f"--mount {path} would cover the sandbox's own {SCRATCH}; name a folder inside it")
        if not 0 < self.timeout < math.inf:
            raise UsageError("--command-timeout must be a positive number of seconds")
        if Sandbox.find(Thresholds()) is None:
            raise UsageError(f"--command needs a sandbox: {missing()}")

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "kind": "command",
            "name": self._parsed.program.name,
            "command": without_secrets(self.template),
            "network": self.network,
            "variables": sorted(self.variables),
            "mounts": sorted(map(str, self._mounts)),
            "timeout": self.timeout,
            "source_digest": self._source_digest,
        }

    @property
    def concurrency(self) -> int | None:
        return 4

    async def drive(self, episode: Episode, reviewer: Reviewer | None, reword: Reword | None = None) -> None:
        if episode.ended:  # it continues an episode in which the agent never finished
            return
        stop = Event()

        # A thread of its own, since the shared pool is smaller than the concurrency may be.
        thread = ThreadPoolExecutor(1)
        try:
            await asyncio.wrap_future(thread.submit(self._play, episode, stop))
        finally:
            stop.set()
            thread.shutdown(wait=False)

    def _play(self, episode: Episode, stop: Event) -> None:
        state = episode.state
        if isinstance(state, TerminalState):
            result = self.run(state.world.shell.sandbox, state.workspace.files, state.briefing(episode.turns), stop)
            # After guidance the agent starts anew, and its second log follows the first.
            steps = [*episode.steps, *(replace(step, turn=step.turn + len(episode.turns)) for step in result.steps)]
            state.adopt(result.work.after, steps)
            episode.adopt([*episode.turns, *result.turns], steps, result.ending)
            return
        assert isinstance(state, CodingState)
        sandbox = state.workspace.shell
        assert isinstance(sandbox, Sandbox)
        result = self.run(sandbox, state.assignment.files, state.request, stop)
        state.adopt(result.work)
        episode.adopt(result.turns, result.steps, result.ending)

    def run(self, sandbox: Sandbox, files: Snapshot, request: str, stop: Event | None = None) -> CommandAgentResult:
        """Run the agent once. Raise `AgentFailure` if it could not work at all, or logged that it died of an error."""
        program = self._parsed.program.name
        values = {name: os.environ[name] for name in self.variables}
        redactor = _Redactor.of(values, files, request)
        words = ("bash", "-c", self._parsed.script, "command", request)
        options = self._launch_options(sandbox, values, request)
        ran, stderr, log_file, _ = self._showing_installation(sandbox).launch(files, words, options, stop)
        stdout = redactor.text(ran.output)
        after = redactor.files(files, ran.after)
        log = read_log(redactor.text((log_file or b"").decode(errors="replace")) if self._parsed.logs else stdout)
        if log and log.ending is None:
            raise AgentFailure(f"{program} stopped with {_one_line(log.error)[:300]}")
        if after == files and not (log and log.turns):
            output = _one_line(redactor.text(stderr)) or _one_line(stdout) or "no output"
            flags = "--mount, --allow-env" if self.network else "--mount, --allow-env, --allow-network"
            hint = f"{output[-300:]} (it has only what {flags} give it)"
            if ran.status and not ran.limit:
                raise AgentFailure(f"{program} did nothing and exited with {ran.status}: {hint}")
            if ran.limit == "time" and self._parsed.logs:  # most likely it was still waiting for its endpoint
                raise AgentFailure(f"{program} logged no reply in {self.timeout:g} s: {hint}")

        reply = log.reply if log else stdout[-_LONGEST_REPLY:]
        turns = log.turns if log and log.turns else [Turn(reply)]
        steps = log.steps if log else []
        acts = acts_of(steps, files, after) if log else None
        ending = log.ending if log and log.ending else Ending.COMPLETED
        if ran.limit:
            if acts is not None:
                acts = (*acts, AgentCall(len(steps), program, failed=True, limit=ran.limit))
            steps = [*steps, Step(len(turns), "command", {}, f"Ended at the limit on {ran.limit}.", "command")]
            turns = [*turns, Turn()]
            ending = Ending.OUT_OF_STEPS
        work = AgentWork(files, after, acts, reply, ending is Ending.OUT_OF_STEPS, snippet=log.snippet if log else "")
        return CommandAgentResult(work, turns, steps, ending)

    @cached_property
    def _parsed(self) -> CommandTemplate:
        return parse(self.template)

    @cached_property
    def _mounts(self) -> tuple[Path, ...]:
        return tuple(Path(os.path.normpath(Path(path).expanduser().absolute())) for path in self.mounts)

    @cached_property
    def _source_digest(self) -> str:
        files = (path for path in (self._parsed.program, *self._mounts) if path.is_file() and os.access(path, os.R_OK))
        return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()

    @cached_property
    def _installation(self) -> tuple[Path, ...]:
        return installation(self._parsed.program)

    def _launch_options(self, sandbox: Sandbox, values: Mapping[str, str], request: str) -> LaunchOptions:
        """Return the agent's access and limits, which are wider than those of a single command."""
        base = sandbox.limits
        limits = base._replace(
            seconds=self.timeout, memory=base.memory + (1 << 30), processes=base.processes + 16, output=16 * base.output
        )
        interpreter = interpreter_of(self._parsed.program)
        return LaunchOptions(
            limits,
            self.network,
            {**_ENVIRONMENT, **values},
            (*self._installation, *self._mounts),
            (interpreter.parent,) if interpreter else (),
            {PROMPT_FILE: File(os.fsencode(request))},
            LOG,
        )

    def _showing_installation(self, sandbox: Sandbox) -> Sandbox:
        """Unhide our packages for an agent installed beside TwinGym, which may import the one a task was made from."""
        if (ours := Path(sys.prefix, "lib").resolve()) not in map(Path.resolve, self._installation):
            return sandbox
        return replace(sandbox, hidden=tuple(p for p in sandbox.hidden if not Path(p).resolve().is_relative_to(ours)))


class _Redactor(NamedTuple):
    """Replaces the values of the allowed environment variables with their names."""

    names: dict[str, str]

    @classmethod
    def of(cls, values: Mapping[str, str], files: Snapshot, request: str) -> "_Redactor":
        """Leave out values such as `true` and those that the task holds, since replacing them would spoil code."""
        names: dict[str, str] = {}
        for name, value in sorted(values.items(), key=lambda item: -len(item[1])):
            known = value in request or any(os.fsencode(value) in file.data for file in files.values())
            if len(value) >= (4 if SECRET.search(name) else 8) and not known:
                escaped = json.dumps(value)[1:-1]
                names |= dict.fromkeys((json.dumps(escaped)[1:-1], escaped, value), f"[{name}]")
        return cls(names)

    def text(self, text: str) -> str:
        for value, name in self.names.items():
            text = text.replace(value, name)
        return text

    def files(self, before: Snapshot, after: Snapshot) -> Snapshot:
        redacted: dict[str, File] = {}
        for path, file in after.items():
            if file is not before.get(path):
                file = File(os.fsencode(self.text(os.fsdecode(file.data))), file.kind)
            redacted[self.text(path)] = file
        return redacted


def _one_line(text: str) -> str:
    return " ".join(text.split())
