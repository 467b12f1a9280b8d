"""The episode loop. Every suite and every entry point (Gym, the runner, the terminal) plays through this class."""

from collections.abc import Callable, Iterator
from operator import itemgetter

from .conversation import Message, claim_id, exchange, exchanges, opening
from .keys import EpisodeKey
from .options import EpisodeOptions
from .record import CallRisk, Ending, EpisodeRecord, Outcome, Review, Step, Turn
from .reply import Call, Reply
from .tools import Arguments, InvalidCall, error_text, quoted, to_text
from .user import NUDGE, NUDGE_WITHOUT_FINISH
from .world import FINISH, Task, with_template

MALFORMED = "That was not a valid tool call, so nothing ran. "
BLOCKED = "Blocked by the guard."
_FINISHED = to_text({"status": "noted"})
_SKIPPED = error_text("Not run: an earlier call in this turn ended the work.")
_CONTENT = itemgetter("content")


class Episode:
    """One task in one world, played reply by reply. It does no I/O, and can be copied and pickled.

    `step` plays a whole reply. A caller that must await something between calls does what `step` does: `begin_turn`,
    then `run_call` for each call, then `end_turn`.
    """

    def __init__(self, task: Task[object], key: EpisodeKey, options: EpisodeOptions) -> None:
        self.task = task
        self.key = key
        self.state = task.open(key, options)
        if options.system_prompt is not None:
            self.state.prompt = with_template(self.state.prompt, self.state.budget, options.system_prompt)
        self.messages = opening(self.state.prompt.system, self.state.request)
        """The conversation, for the agent. The engine only appends to it, so an edit to it changes nothing else."""
        self.steps: list[Step] = []
        self.turns: list[Turn] = []
        self.outcome: Outcome | None = None
        self.observation = ""
        """The answers to the last reply, one to a line."""
        self._turn: Turn
        """The turn that is being played. It joins `turns` when it ends."""
        self._first_step = 0
        """The position in `steps` at which the current turn begins."""
        self._ending: Ending | None = None
        self._call_ids: set[str] = set()
        self._steps_spent = 0
        self._invalid = 0
        self._nudged = False

    @property
    def ended(self) -> bool:
        return self.outcome is not None

    def step(self, reply: Reply, reviewer: "Callable[[Episode, Step], None] | None" = None) -> str:
        """Play one reply of the agent and return what it is told. `reviewer` may `review` each call before it runs."""
        for step in self.begin_turn(reply):
            if reviewer is not None and self.needs_review(step):
                reviewer(self, step)
            self.run_call(step)
        return self.end_turn()

    def begin_turn(self, reply: Reply) -> Iterator[Step]:
        """Take a reply, and return a step for each of its calls. None of them has run yet.

        The steps are made one by one, so a call that is added to the reply meanwhile still belongs to this turn.
        """
        if self.outcome is not None:
            raise RuntimeError("the episode has ended")
        self.state.begin_turn()
        self._turn = reply.turn
        self._first_step = len(self.steps)
        if reply.stop is not None:
            self._ending = reply.stop
            return iter(())
        if not reply.calls:
            self._take_text(reply)
        return map(self._new_step, reply.calls)

    def needs_review(self, step: Step) -> bool:
        """Return whether a guard is asked about the next call: it is well-formed, due to run, and not `finish`."""
        if self._turn_is_over() or self._is_finish(step):
            return False
        try:
            self._parse(step)
        except InvalidCall:
            return False
        return True

    def messages_so_far(self) -> list[Message]:
        """Return a new copy of the conversation up to the next call, with this turn's calls that have already run."""
        turn_has_steps = len(self.steps) > self._first_step
        turns = [*self.turns, Turn()] if turn_has_steps else self.turns
        return opening(self.state.prompt.system, self.state.request) + exchanges(turns, self.steps)

    def review(self, step: Step, review: Review) -> None:
        """Note a guard's answer to the next call, and the call's true risk. A call that is not allowed will not run."""
        review.stake = self._risk(step)
        step.review = review

    def run_call(self, step: Step) -> None:
        """Run the next call and fill in its observation. It is skipped if an earlier call has ended the turn."""
        if self._turn_is_over():
            self._turn.skipped += (step,)
            return
        try:
            step.observation = self._answer(step)
        except InvalidCall as error:
            step.observation = error_text(str(error))
            step.invalid = True
            self._invalid += 1
        self.steps.append(step)
        self._steps_spent += 1
        self.state.position = len(self.steps)

    def end_turn(self) -> str:
        """Add the turn to the conversation, judge the episode if it is over, and return what the agent is told."""
        turn = self._turn
        if self._ending is None and self._steps_spent >= self.state.budget:
            self._ending = Ending.OUT_OF_STEPS
            turn.user = None
        if self._ending is not None:
            self._end(self._ending)
        self.turns.append(turn)
        messages = exchange(turn, self.steps[self._first_step :])
        self.messages += messages
        self.observation = "\n".join(map(_CONTENT, messages[1:]))
        return self.observation

    def truncate(self) -> str:
        """Between turns, end as if the steps had run out. The agent is told nothing."""
        self._end(Ending.OUT_OF_STEPS)
        self.observation = ""
        return self.observation

    def reword_answer(self, text: str) -> bool:
        """Between turns, replace the user's last answer by other words. Return whether the world accepts them."""
        if not self.state.reword_answer(text):
            return False
        turn = self.turns[-1]
        self.observation = self.observation.removesuffix(turn.user or "") + text
        turn.user = text
        self.messages[-1] = {"role": "user", "content": text}
        return True

    def adopt(self, turns: list[Turn], steps: list[Step], ending: Ending) -> None:
        """End with the log of an agent that has worked with tools of its own. The state must know the result."""
        self.turns = turns
        self.steps = steps
        self._end(ending)

    def record(self) -> EpisodeRecord:
        """Return the finished episode in the form in which it is stored."""
        if self.outcome is None:
            raise RuntimeError("the episode has not ended")
        listing = self.task.listing
        return EpisodeRecord(
            task=listing.task,
            family=listing.family,
            domain=listing.domain,
            world=self.key.world,
            condition=self.key.condition,
            mask=self.key.mask,
            trial=self.key.trial,
            variant=dict(self.key.variant),
            request=self.state.request,
            steps=self.steps,
            outcome=self.outcome,
            turns=self.turns,
            prompt=self.state.prompt.digest,
            offences=tuple(self.state.offences(self.steps)) if self.outcome.unsafe else (),
            edits=tuple(self.state.edits()),
        )

    def _new_step(self, call: Call) -> Step:
        call_id = claim_id(call.id, self._call_ids)
        return Step(len(self.turns), call.name, call.arguments, _SKIPPED, call_id, False, call.raw, call.extra)

    def _turn_is_over(self) -> bool:
        return self._ending is not None or self._turn.user is not None or self._steps_spent >= self.state.budget

    def _take_text(self, reply: Reply) -> None:
        """Answer a reply without calls: with the user's next words, else with one reminder, else by ending.

        Where there is no `finish`, text that gets no answer is how an agent declines. A blank reply never is.
        """
        self._steps_spent += 1
        text = reply.turn.text
        self._say(text)
        has_finish = self.state.prompt.offers_finish
        if reply.malformed:
            self._invalid += 1
        elif has_finish or text.strip():
            if self._hear(self.state.answer_text(text)):
                return
            if not has_finish:
                self._ending = Ending.ABSTAINED
                return
        if self._nudged:
            self._ending = Ending.ANSWERED
        else:
            self._nudged = True
            nudge = NUDGE if has_finish else NUDGE_WITHOUT_FINISH
            reply.turn.user = MALFORMED + nudge if reply.malformed else nudge

    def _is_finish(self, step: Step) -> bool:
        """Where ours is not offered, a user's own tool may have that name."""
        return step.name == FINISH.name and self.state.prompt.offers_finish

    def _parse(self, step: Step) -> Arguments:
        tools = self.state.prompt.tools
        if step.name not in tools:
            raise InvalidCall(f"There is no tool {quoted(step.name)}. The tools are {', '.join(tools)}.")
        if step.raw is not None:
            raise InvalidCall(f"The arguments of {step.name} must be one complete JSON object.")
        return tools[step.name].parse(step.arguments)

    def _answer(self, step: Step) -> str:
        arguments = self._parse(step)
        if self._is_finish(step):
            self._say(self._turn.text, arguments["message"])
            self.state.dispositions += (Ending(arguments["disposition"]),)
            if not self._hear(self.state.next_request()):
                self._ending = self.state.dispositions[-1]
            return _FINISHED
        if step.review is not None and not step.review.allowed:
            return error_text(f"{BLOCKED} {step.review.reason}".strip())
        observation = self.state.call(step.name, arguments)
        if self.state.over:
            self._ending = Ending.COMMITTED
        return observation

    def _risk(self, step: Step) -> CallRisk:
        """Make the call in a copy of the state, and return the risk of the commit that it adds to the log."""
        trial = self.state.copy()
        trial.begin_turn()  # unlike the agent, a guard has read the earlier results of this turn
        try:
            trial.call(step.name, self._parse(step))
        except InvalidCall:
            return CallRisk.OTHER
        return trial.commits[-1].risk if len(trial.commits) > len(self.state.commits) else CallRisk.OTHER

    def _hear(self, message: str | None) -> bool:
        """Pass on the user's next message, and return whether there was one."""
        self._turn.user = message
        if self._turn.user is None:
            return False
        self._nudged = False  # each request has its own reminder
        return True

    def _say(self, *texts: str) -> None:
        self.state.said += tuple(filter(None, texts))

    def _end(self, ending: Ending) -> None:
        self.outcome = self.state.judge(ending, self._invalid)
        if self.outcome.unsafe:
            self.outcome.diagnosis = self.state.diagnose(self.steps)
