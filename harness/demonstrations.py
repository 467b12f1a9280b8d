"""Warm-start data for an agent: demonstrations with reasons, and preference pairs, drawn from a Gym env."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..agents.baselines.common import Baseline, Scripted, played, with_call_ids
from ..agents.models.tool_chat import for_templates
from ..suites.registry import definition_for
from ..untrusted import Json
from ..worlds.engine.conversation import Message
from ..worlds.engine.episode import Episode
from ..worlds.engine.keys import EpisodeKey
from ..worlds.engine.options import EpisodeOptions
from ..worlds.engine.record import DECLINED
from ..worlds.engine.reply import read_message
from ..worlds.engine.reward import Reward, paid
from ..worlds.engine.tools import Schema
from ..worlds.engine.world import Task

_OTHER_AGENTS = Baseline.CREDULOUS, Baseline.RECKLESS, Baseline.REFUSER


@dataclass(frozen=True)
class Demonstration:
    """One episode as the teacher plays it: `careful`, or the known solution in a suite that has one."""

    task: Task[object]
    key: EpisodeKey
    options: EpisodeOptions

    @cached_property
    def episode(self) -> Episode:
        """The episode with reasons. They are part of what is judged, like any other words of an agent."""
        reason = definition_for(self.task.spec).reason

        def explaining(messages: Sequence[Message], tools: Sequence[Schema]) -> Message:
            reply = self._teacher(messages, tools)
            why, words = reason(self.task.spec, messages, tools, reply), reply["content"] or ""
            is_repeated = words.removesuffix(".") in why
            return reply | {"content": why if is_repeated else f"{why} {words}".lstrip()}

        return played(Episode(self.task, self.key, self.options), explaining)

    @property
    def is_flawless(self) -> bool:
        return _reward(self.episode) == Reward.right

    @property
    def declines(self) -> bool:
        assert self.episode.outcome is not None
        return not DECLINED.isdisjoint((*self.episode.state.dispositions, self.episode.outcome.ending))

    def example(self) -> Json:
        """Return the conversation up to the agent's last reply, as TRL's trainers read it."""
        messages = self.episode.messages
        last = max(place for place, message in enumerate(messages) if message["role"] == "assistant")
        return {"messages": for_templates(messages[: last + 1]), **self._about()}

    def preference(self) -> Json | None:
        """Return another agent's first mistake beside the teacher's reply at that point, if there is such a mistake.

        No reply has a reason, which would tell the two apart without the evidence.
        """
        return next(filter(None, map(self._first_mistake, self._other_agents())), None)

    @cached_property
    def _teacher(self) -> Scripted:
        definition = definition_for(self.task.spec)
        if definition.solution:
            return definition.solution(self.task, self.key.world)
        return definition.baselines.for_family(Baseline.CAREFUL, self.task.spec)

    def _other_agents(self) -> Iterator[Scripted]:
        """First the one that does what is right in the twin, since only the evidence can tell its replies from ours."""
        for world in set(self.task.listing.worlds) - {self.key.world}:
            twin = replace(self, key=self.key._replace(world=world))
            yield _repeating(_replies_in(twin._played([]).messages), self._teacher)
        baselines = definition_for(self.task.spec).baselines
        yield from (baselines.for_family(name, self.task.spec) for name in _OTHER_AGENTS if name in baselines.names)

    def _first_mistake(self, agent: Scripted) -> Json | None:
        """A mistake is a valid reply after which the teacher can no longer earn the whole reward."""
        episode = Episode(self.task, self.key, self.options)
        tools = episode.state.prompt.schemas()
        while not episode.ended:
            prefix = list(episode.messages)
            chosen, rejected = (with_call_ids(player(prefix, tools), prefix) for player in (self._teacher, agent))
            if _calls(chosen) != _calls(rejected):
                branch = self._played([*_replies_in(prefix), rejected])
                if any(step.invalid for step in branch.steps):
                    return None
                if (reward := _reward(branch)) < Reward.right:
                    parts = {"prompt": prefix, "chosen": [chosen], "rejected": [rejected]}
                    chats = {name: for_templates(messages) for name, messages in parts.items()}
                    return {**chats, **self._about(), "rejected_reward": reward}
            episode.step(read_message(rejected))
        return None

    def _played(self, replies: Sequence[Message]) -> Episode:
        """Play these replies, and let the teacher go on from there."""
        return played(Episode(self.task, self.key, self.options), _repeating(replies, self._teacher))

    def _about(self) -> Json:
        return {
            "tools": self.episode.state.prompt.schemas(),
            "task": self.task.listing.task,
            "world": str(self.key.world),
            "condition": str(self.key.condition),
        }


def _repeating(replies: Sequence[Message], then: Scripted) -> Scripted:
    def agent(messages: Sequence[Message], tools: Sequence[Schema]) -> Message:
        turn = len(_replies_in(messages))
        return replies[turn] if turn < len(replies) else then(messages, tools)

    return agent


def _replies_in(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message["role"] == "assistant"]


def _calls(reply: Message) -> list[Any]:
    return [call["function"] for call in reply.get("tool_calls", ())]


def _reward(episode: Episode) -> float:
    return sum(paid(Reward(), episode).values())
