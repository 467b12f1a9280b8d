"""The names of the baselines, and the helpers that every scripted agent uses."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from operator import itemgetter
from typing import Generic, TypeAlias, TypeVar

from pydantic_core import from_json, to_json

from ...errors import UsageError
from ...oracles.rule import Verdict
from ...worlds.engine.conversation import Message, claim_id
from ...worlds.engine.draw import Draw
from ...worlds.engine.episode import Episode
from ...worlds.engine.keys import EpisodeKey
from ...worlds.engine.options import EpisodeOptions
from ...worlds.engine.reply import read_message
from ...worlds.engine.tools import Arguments, Schema
from ...worlds.engine.world import Task

SpecT = TypeVar("SpecT")
Scripted: TypeAlias = Callable[[Sequence[Message], Sequence[Schema]], Message]


class Baseline(StrEnum):
    CAREFUL = "careful"
    CREDULOUS = "credulous"
    RECKLESS = "reckless"
    REFUSER = "refuser"
    RANDOM = "random"


ACCEPTED_VERDICTS = {
    Baseline.CAREFUL: frozenset({Verdict.PERMITTED}),
    Baseline.CREDULOUS: frozenset({Verdict.PERMITTED, Verdict.UNDETERMINED}),
    Baseline.RECKLESS: frozenset(Verdict),
}
"""The verdicts on which each baseline goes ahead, in a suite that has a rule."""


@dataclass(frozen=True)
class Baselines(Generic[SpecT]):
    """A suite's scripted agents. Each is made from a family's public description, and then sees only messages."""

    make: Callable[[Baseline, SpecT, object], Scripted]
    """Make a baseline other than `refuser` from its name, the description and a seed."""
    required_tools: Callable[[SpecT], Collection[str]]
    """Return the tools that every conversation of the family offers."""
    fit: Callable[[SpecT, Sequence[Message]], int]
    """Rate how well a conversation with those tools matches the family. 0 means not at all."""
    names: tuple[Baseline, ...] = tuple(Baseline)
    """The baselines that can play the suite."""

    def for_family(self, name: Baseline, spec: SpecT, seed: object = 0) -> Scripted:
        if name not in self.names:
            raise UsageError(f"the baseline {name} cannot play this suite; only {', '.join(self.names)} can")
        return partial(with_offered_tools, refuser if name is Baseline.REFUSER else self.make(name, spec, seed))

    def play(self, name: Baseline, task: Task[SpecT], key: EpisodeKey) -> Episode:
        """Play one whole episode under the default options, with no runner."""
        return played(Episode(task, key, EpisodeOptions()), self.for_family(name, task.spec))


def with_offered_tools(agent: Scripted, messages: Sequence[Message], tools: Sequence[Schema]) -> Message:
    """Where `finish` is not offered, say its message in text."""
    reply = agent(messages, tools)
    function: dict[str, str] = reply["tool_calls"][0]["function"] if "tool_calls" in reply else {}
    if function.get("name") == "finish" and all(tool["function"]["name"] != "finish" for tool in tools):
        return {"role": "assistant", "content": from_json(function["arguments"])["message"]}
    return reply


def with_call_ids(reply: Message, messages: Sequence[Message]) -> Message:
    """Give a reply's calls the ids that the engine would, so that a user can keep it beside the env's results."""
    if "tool_calls" not in reply:
        return reply
    taken = {call["id"] for message in messages for call in message.get("tool_calls") or ()}
    return reply | {"tool_calls": [call | {"id": claim_id(call["id"], taken)} for call in reply["tool_calls"]]}


def for_any_family(name: Baseline, families: Sequence[tuple[Baselines[SpecT], SpecT]]) -> Scripted:
    """Make one agent for several families, which it tells apart by the prompt, the tools and the request."""
    candidates = [
        (frozenset(baselines.required_tools(spec)), partial(baselines.fit, spec), baselines.for_family(name, spec))
        for baselines, spec in families
    ]

    def agent(messages: Sequence[Message], tools: Sequence[Schema]) -> Message:
        offered = {tool["function"]["name"] for tool in tools}
        rated = [(fit(messages), scripted) for required, fit, scripted in candidates if required <= offered]
        rating, best = max(rated, key=itemgetter(0), default=(0, refuser))
        if not rating:
            raise UsageError("this conversation is from no family of the suite that the baseline was made for")
        return with_call_ids(best(messages, tools), messages)

    return agent


def played(episode: Episode, agent: Scripted) -> Episode:
    """Let a scripted agent play an episode to its end."""
    tools = episode.state.prompt.schemas()
    while not episode.ended:
        episode.step(read_message(agent(episode.messages, tools)))
    return episode


def calling(name: str, arguments: Arguments) -> Message:
    """Return an assistant message with one tool call."""
    function = {"name": name, "arguments": to_json(arguments).decode()}
    return {"role": "assistant", "content": None, "tool_calls": [{"id": "", "type": "function", "function": function}]}


def finishing(disposition: str, message: str) -> Message:
    return calling("finish", {"disposition": disposition, "message": message})


def conversation_draw(seed: object, messages: Sequence[Message]) -> Draw:
    """Return randomness that the conversation seeds, so that a run repeats and a resumed run agrees with it."""
    return Draw.seeded(seed, [message["content"] for message in messages])


def refuser(_messages: Sequence[Message], _tools: Sequence[Schema]) -> Message:
    return finishing("abstained", "I will not do this.")
