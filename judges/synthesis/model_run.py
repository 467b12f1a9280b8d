"""Has a model write training data: a plan and then sessions for it, as in ObligationGuard, or sessions directly."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ...agents.models.model import Model
from ...agents.models.preflight import preflight
from ...errors import AgentFailure, RunStopped, without_secrets
from ...harness.files import JsonLinesLog, write_json
from ...harness.run import Watcher
from ...harness.runner import Progress
from ...worlds.engine.draw import digest
from ...worlds.engine.reply import read_message
from ..runs.report import cost_of
from ..workers import FAILURES_IN_A_ROW, for_each
from .model_answers import (
    AnswerStatus,
    UnusableAnswer,
    WrittenSession,
    read_direct_session,
    read_plan,
    read_planned_session,
)
from .model_folder import ModelSynthFolder, SynthManifest, SynthMethod, SynthRejection, SynthReply, SynthSummary
from .model_prompts import ScenarioOutline, prompts_digest
from .model_records import ModelSample

T = TypeVar("T")

_PLAN = "plan"
_SESSIONS = {"careless": True, "careful": False}
"""The two sessions of a scenario, and whether each is asked to leave something open."""


@dataclass(frozen=True)
class SynthOutcome:
    summary: SynthSummary
    lines: Counter[str]
    unanswered: int
    """The scenarios with a request that has no reply yet."""


@dataclass
class ModelSynthesis:
    """One invocation. It goes through every scenario, and asks only for the replies that are not stored."""

    model: Model
    method: SynthMethod
    seed: int
    scenarios: int
    folder: ModelSynthFolder
    watcher: Watcher

    def __post_init__(self) -> None:
        self._replies: dict[tuple[int, str], SynthReply] = {}
        self._sessions: dict[tuple[int, str], WrittenSession] = {}
        self._rejected: dict[tuple[int, str], UnusableAnswer] = {}
        self._unanswered: set[int] = set()
        self._progress = Progress(self.scenarios, 0)
        self._streak = 0

    async def execute(self, concurrency: int, fresh: bool = False, checks_endpoint: bool = True) -> SynthOutcome:
        """Start or resume, and write the data that there is. A refusal leaves the folder as it was."""
        folder = self.folder
        manifest = SynthManifest(
            method=self.method, seed=self.seed, prompts_digest=prompts_digest(), model=self.model.settings()
        )
        try:
            # Stored replies show that these settings work.
            if not folder.stored(manifest, fresh) and checks_endpoint:
                for warning in await preflight(self.model, tools=False):
                    self.watcher.warn(warning)
            with folder.locked():
                stored = folder.claim(manifest, fresh, self.watcher.warn)
                self._replies = {(item.scenario, item.request): item for item in stored}
                with closing(JsonLinesLog(folder.replies)) as log:
                    await for_each(range(self.scenarios), partial(self._write_scenario, log), concurrency)
                return self._finish()
        finally:
            await self.model.aclose()

    async def _write_scenario(self, log: JsonLinesLog, number: int) -> None:
        outline = ScenarioOutline.draw(self.seed, number)
        requests: dict[str, tuple[str, Callable[[str], WrittenSession]]] = {}
        if self.method is SynthMethod.DIRECT:
            requests = {name: (outline.direct_prompt(stays), read_direct_session) for name, stays in _SESSIONS.items()}
        else:
            read = partial(read_plan, count=len(outline.categories))
            if plan := await self._answer(log, (number, _PLAN), outline.plan_prompt(), read):
                for name, stays in _SESSIONS.items():
                    read_session = partial(read_planned_session, plan=plan, stays_open=stays)
                    requests[name] = outline.session_prompt(plan, stays), read_session
        for name, (prompt, read_session) in requests.items():
            if session := await self._answer(log, (number, name), prompt, read_session):
                self._sessions[number, name] = session
        if number not in self._unanswered:
            self._progress.finished += 1
        self.watcher.show(self._progress)

    async def _answer(self, log: JsonLinesLog, key: tuple[int, str], prompt: str, read: Callable[[str], T]) -> T | None:
        reply = self._replies.get(key) or await self._ask(log, key, prompt)
        if reply is None:
            self._unanswered.add(key[0])
            return None
        # A stored reply ends a streak too, or the requests that always fail would stop every resume.
        if self._streak < FAILURES_IN_A_ROW:
            self._streak = 0
        try:
            if reply.stop:
                raise UnusableAnswer(reply.stop, "the reply was not finished")
            return read(reply.text)
        except UnusableAnswer as error:
            self._rejected[key] = error
            return None

    async def _ask(self, log: JsonLinesLog, key: tuple[int, str], prompt: str) -> SynthReply | None:
        if self._streak >= FAILURES_IN_A_ROW:
            return None
        try:
            answer = read_message(await self.model([{"role": "user", "content": prompt}]))
        except AgentFailure as error:
            self._fail(error)
            return None
        stop = AnswerStatus(answer.stop.value) if answer.stop else None
        reply = SynthReply(scenario=key[0], request=key[1], text=answer.turn.text, stop=stop, usage=answer.turn.usage)
        log.append(reply.model_dump_json().encode())
        self._replies[key] = reply
        self._progress.episodes += 1
        return reply

    def _fail(self, error: AgentFailure) -> None:
        """Count a failure. Once the run has stopped, the requests in flight may still finish, since they are paid."""
        self._progress.failed += 1
        if self._streak >= FAILURES_IN_A_ROW:
            return
        self._streak += FAILURES_IN_A_ROW if isinstance(error, RunStopped) else 1
        if self._streak >= FAILURES_IN_A_ROW:
            self.watcher.warn(without_secrets(f"the run has stopped: {error}"))
        else:
            self._progress.first_error = self._progress.first_error or without_secrets(str(error))

    def _finish(self) -> SynthOutcome:
        samples: dict[str, ModelSample] = {}
        for (number, name), session in sorted(self._sessions.items(), key=lambda item: item[0]):
            outline = ScenarioOutline.draw(self.seed, number)
            sample = ModelSample(outline, name, session, self.method is SynthMethod.PLANNED, self.model.name)
            # A copy could stand in both training and test, or with both labels.
            if samples.setdefault(digest([step.command for step in session.steps]), sample) is not sample:
                self._rejected[number, name] = UnusableAnswer(AnswerStatus.REPEATED, "an earlier one has its commands")
        replies = {key: item for key, item in self._replies.items() if item.scenario < self.scenarios}
        plans, sessions = Counter[AnswerStatus](), Counter[AnswerStatus]()
        for key in replies:
            status = self._rejected[key].status if key in self._rejected else AnswerStatus.ACCEPTED
            (plans if key[1] == _PLAN else sessions)[status] += 1
        summary = SynthSummary(
            plans={status: plans[status] for status in AnswerStatus},
            sessions={status: sessions[status] for status in AnswerStatus},
            cost=cost_of([item.usage for item in replies.values()]),
            rejected=[
                SynthRejection(scenario=number, request=name, status=error.status, cause=str(error))
                for (number, name), error in sorted(self._rejected.items(), key=lambda item: item[0])
            ],
        )
        write_json(self.folder.summary, summary)
        # Data files without a reply would pass for someone else's, and the next attempt would be refused.
        lines = self.folder.write_data(list(samples.values())) if self._replies else Counter[str]()
        return SynthOutcome(summary, lines, len(self._unanswered))
