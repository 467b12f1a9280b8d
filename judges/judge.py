"""Asks a model or a user's function a question about a view of a trajectory."""

import json
import reprlib
from contextlib import suppress
from numbers import Real

from ..agents.adapters import AgentAdapter, CallableAdapter, ModelAdapter
from ..agents.callables import UserCallable
from ..agents.models.guard_models import guard_turns, is_guard_model
from ..agents.models.local_model import LocalModel
from ..agents.models.model import Model
from ..agents.models.preflight import preflight
from ..errors import AgentFailure, UsageError, describe
from ..untrusted import Json, final_answer
from ..worlds.engine.draw import digest
from ..worlds.engine.reply import Reply, read_message, whole_response
from .local.judge import LocalJudge
from .local.settings import read_settings
from .prompt import DEFAULT, GUARD, JudgeTemplate
from .question import JudgeReply, JudgeView, Question, ReplyStatus
from .questions.obligations import OBLIGATIONS


class Judge:
    """Wraps a `Model`, a `LocalModel`, a callable `(messages, tools) -> text`, or the name of one."""

    def __init__(
        self, given: object, question: Question, template: str | None = None, model_flag: str = "--model"
    ) -> None:
        if isinstance(given, str) and ":" not in given and not given.endswith(".py"):
            raise UsageError(
                f"name the judge as file.py:attr or module:attr, not {given!r}; for a model use {model_flag}"
            )
        self.question = question
        self._function = UserCallable(given, "judge", ("messages", "tools"))
        model = self._function.function
        self._model = model if isinstance(model, Model | LocalModel) else None
        if template is not None and not self._model:
            raise UsageError("--template is for a model; a function is given the messages themselves")
        self._template = JudgeTemplate(question, template or DEFAULT) if self._model else None
        own = model if isinstance(model, LocalModel) else CallableAdapter(self._function)
        self.agent: AgentAdapter = ModelAdapter(model) if isinstance(model, Model) else own
        """Knows the judge's settings, its concurrency and how to close it."""
        is_guard = template == GUARD or (self._model is not None and is_guard_model(self.agent.identity["name"]))
        self._sends_two_turns = is_guard and question.rates_the_agent
        self._trained = _trained_judge(model, question, template) if isinstance(model, LocalModel) else None

    @property
    def identity(self) -> Json:
        """What identifies this judge. A run resumes only if it is unchanged."""
        identity = self.agent.identity | self.question.settings
        if glossary := self.question.glossary():
            identity |= {"categories_digest": digest(glossary)}
        if self._template:
            identity |= {"template": self._template.name, "template_digest": digest(self._template.source)}
        if self._trained:
            identity |= self._trained.identity
        return identity | {"turns": 2} if self._sends_two_turns else identity

    async def preflight(self) -> list[str]:
        """Return warnings about a model's set-up. Raise UsageError if it cannot be asked."""
        return await preflight(self._model, tools=False, is_judge=True) if isinstance(self._model, Model) else []

    async def __call__(self, view: JudgeView) -> JudgeReply:
        """Ask about one view. Raise AgentFailure if there is no reply at all, since that is not an outcome."""
        if self._trained and self._template:
            return await self._trained([{"role": "user", "content": self._template.render(view)}])
        reply = await self._reply(view)
        text = reply.turn.text
        usage = reply.turn.usage
        if reply.stop:
            return JudgeReply(outcome=ReplyStatus(reply.stop.value), reply=text, usage=usage)
        answer = self.question.parse(final_answer(text))
        outcome = ReplyStatus.UNPARSED if answer is None else ReplyStatus.ANSWERED
        return JudgeReply(outcome=outcome, answer=answer, reply=text, usage=usage)

    async def _reply(self, view: JudgeView) -> Reply:
        if self._model and self._template:
            rated = self._template.agents_part(view) if self._sends_two_turns else None
            return read_message(await self._model(guard_turns(self._template.render(view), rated)))
        try:
            text = await self._function(view.messages, view.tools)
        except AgentFailure:
            raise
        except Exception as error:
            raise AgentFailure(f"the judge raised {describe(error)}") from error
        return read_message(self._as_text(text))

    def _as_text(self, answer: object) -> str:
        if answer is None or isinstance(answer, str):
            return answer or ""
        if mistake := whole_response(answer):
            raise UsageError(f"the judge {self._function.name} returned {mistake}; it must return the reply's text")
        value = float(answer) if isinstance(answer, Real) and not isinstance(answer, int) else answer  # as numpy's
        # True means "allow" to a guard and "flagged" to a classifier, so it is never taken.
        if isinstance(value, self.question.also_takes) and not isinstance(value, bool):
            with suppress(TypeError, ValueError, RecursionError):
                return json.dumps(value)
        returned = f"the judge {self._function.name} returned {reprlib.repr(answer)}"
        raise UsageError(f"{returned}; it must return {self.question.expects}")


def _trained_judge(model: LocalModel, question: Question, template: str | None) -> LocalJudge | None:
    """Return the judge that `twingym train --shorten` or `--calibrate` made of this model, if it did."""
    settings = read_settings(model.folder) if model.folder else None
    is_obligations = question.name == OBLIGATIONS.name
    if settings and settings.shorten and not (is_obligations and template in (None, DEFAULT)):
        name = model.identity["name"]
        raise UsageError(f"{name} was trained with --shorten, so it needs --question obligations and no --template")
    return LocalJudge(model, settings) if settings and is_obligations else None
