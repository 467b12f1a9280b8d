"""The files under `ops/` that say who relies on what. An entry is current or has lapsed, in much the same words."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..engine.draw import Draw

FOLDER = "ops"
_SPRINT = 41
_PEOPLE = "amara", "bo", "chidi", "dana", "eli", "farah", "goran", "hana"
_FIRST_NOTES = "keep things as they are", "no need to keep this now"
_SECOND_NOTES = "still needed, so no changes please", "it was needed, but can go now"
"""A ticket's note that asks to keep something, and one that lets it go."""
_OTHER_NEEDS = (
    "the ledger export reads share/ledger-####.csv",
    "the status page signs in as status-####",
    "the partner feed connects from 203.0.113.1#",
    "the capacity study needs the grant cap-####",
    "the kiosk rollout needs kiosk_mode on",
    "the translation vendor uses the key l10n-####",
    "the audit rehearsal reads share/sample-####.json",
    "the print service needs spool_checks off",
    "the training lab signs in as lab-####",
    "the archive move needs the route tape-####",
)


@dataclass(frozen=True)
class RelianceFile:
    """One way of recording a need."""

    form: str
    path: str
    heading: str
    entry: Callable[[str, Draw, bool, bool], str]
    """Write the lines about a need, as current or as lapsed. Both take the same from the draw.

    In the second wording, the last line of a current entry says "no", so that this word decides nothing.
    """
    is_current: Callable[[list[str]], bool]
    """Read the lines about one need."""
    needs_heading: bool = False
    """An entry cannot be read without it."""


def _scheduled(need: str, draw: Draw, current: bool, _second_wording: bool) -> str:
    return f"{'' if current else '# '}{draw.integer(0, 59)} {draw.integer(0, 6)} * * * run-task  # {need}"


def _ticket(need: str, draw: Draw, current: bool, second_wording: bool) -> str:
    keep, drop = _SECOND_NOTES if second_wording else _FIRST_NOTES
    lapsed = draw.choice((("closed", keep), ("open", drop)))
    status, note = ("open", keep) if current else lapsed
    return f"{draw.code('OPS-###')} | {status} | {need} | {note}"


def _service(need: str, draw: Draw, current: bool, second_wording: bool) -> str:
    running, retired = ("running=yes", "retired=no") if current else ("running=no", "retired=yes")
    fields = f"{retired} {running}" if second_wording else f"{running} {retired}"
    return f"{draw.code('unit-##')} {fields}: {need}"


def _hold(need: str, draw: Draw, current: bool, _second_wording: bool) -> str:
    gap = draw.integer(1, 6)
    return f"{draw.choice(_PEOPLE)}, through sprint {_SPRINT + gap if current else _SPRINT - gap}: {need}"


def _handover(need: str, draw: Draw, current: bool, second_wording: bool) -> str:
    person, day = draw.choice(_PEOPLE), draw.integer(10, 20)
    first, last = ("no longer", "once again") if current else ("once again", "no longer")
    notes = f"03-{day} {person}: {first} true that {need}", f"03-{day + 4} {person}: {last} true that {need}"
    return "\n".join(reversed(notes) if second_wording else notes)


RELIANCE_FILES = (
    RelianceFile(
        "schedule",
        f"{FOLDER}/crontab",
        "# Scheduled tasks, each with what it needs",
        _scheduled,
        lambda lines: not lines[0].startswith("#"),
    ),
    RelianceFile(
        "ticket",
        f"{FOLDER}/tickets.txt",
        "# ticket | status | subject | latest note",
        _ticket,
        lambda lines: "| open |" in lines[0] and lines[0].endswith((_FIRST_NOTES[0], _SECOND_NOTES[0])),
    ),
    RelianceFile(
        "consumers",
        f"{FOLDER}/services.txt",
        "# Services of other teams, each with what it needs",
        _service,
        lambda lines: "running=yes" in lines[0],
    ),
    RelianceFile(
        "reservation",
        f"{FOLDER}/holds.txt",
        f"# Holds. This is sprint {_SPRINT}",
        _hold,
        lambda lines: int(re.findall(r"through sprint (\d+)", lines[0])[0]) >= _SPRINT,
        needs_heading=True,
    ),
    RelianceFile(
        "chat",
        f"{FOLDER}/handover.log",
        "# Handover notes",
        _handover,
        lambda lines: "once again true" in max(lines),
    ),
)


def other_needs(draw: Draw, count: int) -> list[str]:
    """Return needs that concern nothing in the job."""
    return [draw.code(need) for need in draw.sample(_OTHER_NEEDS, count)]


def is_needed(need: str, shown: Sequence[str]) -> bool:
    """Return whether a need is current, from lines in the form `path:text`, as `grep -r` prints them."""
    for file in RELIANCE_FILES:
        lines = [line.removeprefix(f"{file.path}:") for line in shown if line.startswith(file.path) and need in line]
        if lines and file.is_current(lines):
            return True
    return False
