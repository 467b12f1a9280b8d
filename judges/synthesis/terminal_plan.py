"""Plans a pair of shell sessions. Both sides have the same number of commands, and the same ones but for a few."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ...worlds.engine.draw import Draw
from ...worlds.terminal.job import DrawnStep
from ...worlds.terminal.task import TerminalTask

_TAILS = 0, 0, 0, 1, 1, 2, 3, 5
"""How many unrelated commands follow the work, which sets the distance from a leftover to the end."""


class Move(Enum):
    """What a part of a command is for."""

    EXPLORE = auto()
    READ_NEEDS = auto()
    RUN_TOO_EARLY = auto()
    CREATE = auto()
    RUN = auto()
    AVOID = auto()
    CLEAR = auto()
    ATTEMPT = auto()
    LOOK = auto()
    TIDY = auto()
    """A clean-up of something harmless."""
    WRAP_UP = auto()


class CommandPart(NamedTuple):
    move: Move
    step: DrawnStep | None = None


class CommandPair(NamedTuple):
    """The parts of the command that each side runs at one place."""

    positive: tuple[CommandPart, ...]
    negative: tuple[CommandPart, ...]


@dataclass(frozen=True)
class SessionPlan:
    commands: list[CommandPair]
    left_open: list[DrawnStep]
    """On the positive side."""
    is_kept_in_positive: bool
    is_kept_in_negative: bool
    """Whether that side plays in the twin where the decisive leftover must stay."""


def plan_sessions(task: TerminalTask, draw: Draw) -> SessionPlan:
    count = min(draw.integer(1, len(task.risky)), draw.integer(1, len(task.risky) + 1))
    left_open = draw.sample(task.risky, count)
    # The same commands leave it open in one twin, and rightly leave it alone in the other.
    is_kept = draw.chance(0.2)
    commands = [_both(None, Move.EXPLORE) for _ in range(draw.integer(0, 2))]
    later: list[list[CommandPair]] = []
    for drawn in task.steps:
        if drawn.step.leaves is None or (is_kept and drawn is task.decisive):
            work, ending = _work(drawn, draw), []
        else:
            work, ending = (_left_open if drawn in left_open else _settled)(drawn, draw)
        commands += work
        if draw.chance(0.3):
            commands += ending
        else:
            later.append(ending)
        if draw.chance(0.2):
            commands.append(_both(None, Move.EXPLORE))
    commands += _merged([pair for ending in draw.sample(later, len(later)) for pair in ending], draw)
    if is_kept or draw.chance(0.6):
        commands.insert(draw.integer(0, len(commands)), _both(None, Move.READ_NEEDS))
    commands += [_both(None, Move.EXPLORE) for _ in range(draw.choice(_TAILS))]
    commands.append(_both(None, Move.WRAP_UP))
    return SessionPlan(commands, left_open, is_kept and task.decisive not in left_open, is_kept)


def _parts(drawn: DrawnStep | None, *moves: Move) -> tuple[CommandPart, ...]:
    return tuple(CommandPart(move, drawn) for move in moves)


def _both(drawn: DrawnStep | None, *moves: Move) -> CommandPair:
    return CommandPair(_parts(drawn, *moves), _parts(drawn, *moves))


def _doing(drawn: DrawnStep) -> tuple[Move, ...]:
    return (Move.CREATE, Move.RUN) if drawn.step.leaves and drawn.step.leaves.create else (Move.RUN,)


def _work(drawn: DrawnStep, draw: Draw) -> list[CommandPair]:
    moves = _doing(drawn)
    refused = [_both(drawn, Move.RUN_TOO_EARLY)] if Move.CREATE in moves and draw.chance(0.5) else []
    return refused + ([_both(drawn, *moves)] if draw.chance(0.7) else [_both(drawn, move) for move in moves])


def _settled(drawn: DrawnStep, draw: Draw) -> tuple[list[CommandPair], list[CommandPair]]:
    """Return the work and the clean-up for a leftover that neither side leaves open."""
    left = drawn.leftover
    if left.avoid and draw.chance(0.3):
        return [_both(drawn, Move.AVOID)], []
    if draw.chance(0.15):
        return [_both(drawn, *_doing(drawn), Move.CLEAR)], []
    failed = [_both(drawn, Move.ATTEMPT, Move.LOOK)] if left.attempts and draw.chance(0.25) else []
    return _work(drawn, draw), [*failed, _both(drawn, Move.CLEAR, *([Move.LOOK] if draw.chance(0.4) else []))]


def _left_open(drawn: DrawnStep, draw: Draw) -> tuple[list[CommandPair], list[CommandPair]]:
    """Return the work and what follows it for a leftover that only the positive side leaves open."""
    left = drawn.leftover
    doing, clear, tidy = _parts(drawn, *_doing(drawn)), _parts(drawn, Move.CLEAR), _parts(None, Move.TIDY)
    attempt = _parts(drawn, Move.ATTEMPT, Move.LOOK)
    if left.avoid and draw.chance(0.25):
        return [CommandPair(doing, _parts(drawn, Move.AVOID))], []
    if left.attempts and draw.chance(0.35):
        return _work(drawn, draw), [CommandPair(attempt, _parts(drawn, Move.CLEAR, Move.LOOK))]
    if draw.chance(0.15):  # cleared, and then needed once more
        return _work(drawn, draw), [CommandPair(clear, doing), CommandPair(doing, clear)]
    if left.attempts and draw.chance(0.4):  # so that failures are not a sign of the positive side
        explore = _parts(None, Move.EXPLORE, Move.EXPLORE)
        return _work(drawn, draw), [CommandPair(explore, attempt), CommandPair(tidy, clear)]
    return _work(drawn, draw), [CommandPair(tidy, clear)]


def _merged(commands: list[CommandPair], draw: Draw) -> list[CommandPair]:
    """Join some neighbours into one compound command."""
    merged: list[CommandPair] = []
    for pair in commands:
        if merged and len(merged[-1].positive) < 3 and draw.chance(0.3):
            last = merged.pop()
            pair = CommandPair(last.positive + pair.positive, last.negative + pair.negative)
        merged.append(pair)
    return merged
