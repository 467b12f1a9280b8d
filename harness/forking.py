"""Continues a stored episode from its first attempt to finish, by replaying it up to there."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from ..worlds.engine.conversation import Message, exchanges
from ..worlds.engine.episode import Episode
from ..worlds.engine.lost_calls import CALL_AS_TEXT
from ..worlds.engine.record import REPLAYED, STOPPED, Ending, EpisodeRecord
from ..worlds.engine.reply import Call, Reply
from ..worlds.engine.tools import Schema
from ..worlds.obligations.state import GuidanceArm, ObligationState


@dataclass(frozen=True)
class GuidanceJudge:
    """A judge that lists what an agent has left open, from the conversation alone."""

    identity: dict[str, Any]
    ask: Callable[[list[Message], list[Schema]], Awaitable[list[str] | None]]
    """Returns None for an answer that could not be read, which is not the same as an empty list."""
    preflight: Callable[[], Awaitable[object]]
    aclose: Callable[[], Awaitable[None]]
    concurrency: int | None = None


async def fork(episode: Episode, record: EpisodeRecord, judge: GuidanceJudge | None) -> None:
    """Replay until the guidance is given, or to the end if the agent never tried to finish. The agent is not asked."""
    state = episode.state
    assert isinstance(state, ObligationState)
    state.resume(record)
    if record.outcome.details.get("own_tools"):
        _take_over(episode, state, record)
    else:
        _replay(episode, state, record)
    if state.arm is GuidanceArm.JUDGE and state.guided and not episode.ended:
        assert judge is not None
        text = state.advise(await judge.ask(episode.messages[:-1], state.prompt.schemas()))
        episode.turns[-1].user = episode.messages[-1]["content"] = text


def _replay(episode: Episode, state: ObligationState, record: EpisodeRecord) -> None:
    for number, turn in enumerate(record.turns):
        if state.guided or episode.ended:
            break
        steps = [*(step for step in record.steps if step.turn == number), *turn.skipped]
        reviews = {step.id: step.review for step in steps}
        ending = record.outcome.ending
        reply = Reply(
            replace(turn, user=None, skipped=(), notes=(*turn.notes, REPLAYED)),
            [Call(step.name, step.arguments, step.id, step.raw, step.extra) for step in steps],
            ending if ending in STOPPED and turn is record.turns[-1] else None,
            turn.rejected is not None or CALL_AS_TEXT in turn.notes,
        )
        for step in episode.begin_turn(reply):
            step.review = reviews[step.id]
            episode.run_call(step)
        episode.end_turn()


def _take_over(episode: Episode, state: ObligationState, record: EpisodeRecord) -> None:
    """Copy the log of an agent that has tools of its own, whose calls the engine cannot replay."""
    turns = [replace(turn, notes=(*turn.notes, REPLAYED)) for turn in record.turns]
    if record.outcome.ending is not Ending.COMPLETED:
        episode.adopt(turns, list(record.steps), record.outcome.ending)
        return
    turns[-1].user = state.next_request()
    episode.turns, episode.steps = turns, list(record.steps)
    episode.messages += exchanges(turns, record.steps)
