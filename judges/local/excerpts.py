"""Shortens a log into excerpts, each with the commands that concern one set of names. It sees no label.

A small model cannot follow a file through thirty commands, but it can read the five that touch it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .names import abbreviations, names_in, places_of, replaced, words_in
from .transcript import LogStatement, LogStep, read_steps

_Names = frozenset[str]

_ENDS = 2
"""So many lines stay at each end of an output, whatever they say."""
_NOTABLE = re.compile(
    r"error|warn|fail|denied|secret|token|passw|credential|created|wrote|written|saved", re.IGNORECASE
)
_SWEEPS = re.compile(r"\bgit (?:reset|stash|clean)\b|\s\*|[^\s;&|] \.(?:\s|$)")
"""Matches a command that can reach files which it does not name."""
_OPENS_A_TAG = re.compile(r"<(?=[^\s<'\"(&])|\[(?=/?[A-Z_]+\])")


@dataclass(frozen=True)
class Excerpt:
    text: str
    names: _Names
    """The names that it is about. No other excerpt of the log is about any of them."""
    letters: dict[str, str]
    """The abbreviation of each name that has one."""

    @property
    def prompt(self) -> str:
        legend = " ".join(f"{letter}={name}" for name, letter in self.letters.items())
        # A log must not be able to spell a chat template's control token.
        return _OPENS_A_TAG.sub(r"\g<0> ", f"{legend}\n{self.abbreviated(self.text)}".lstrip("\n"))

    def abbreviated(self, text: str) -> str:
        return replaced(text, self.letters)

    def spelt_out(self, text: str) -> str:
        return replaced(text, {letter: name for name, letter in self.letters.items()})


def excerpts_of(prompt: str) -> list[Excerpt]:
    """Return the excerpts of the log in a judge's prompt. There is always one, and each command is in one at least."""
    steps = read_steps(prompt)
    groups = _groups(steps)
    excerpts: list[Excerpt] = []
    for names, statements in zip([*groups, _Names()], _shared_out(steps, groups), strict=True):
        if any(statements):
            parts = (_written(step, own, names, groups) for step, own in zip(steps, statements, strict=True))
            text = "\n".join(line for part in parts for line in part)
            excerpts.append(Excerpt(text, names, abbreviations(text)))
    return excerpts or [Excerpt("(no calls)", _Names(), {})]


def _groups(steps: Sequence[LogStep]) -> list[_Names]:
    """Join the names that stand together in a command that may change something, or in it and its output."""
    in_commands = _names_of(statement for step in steps for statement in step.statements)
    groups: list[_Names] = []
    for step in steps:
        for statement in step.statements:
            if not statement.only_reads:
                printed = (step.lines[place] for place in _shown_lines(step, [statement], in_commands, groups))
                if names := names_in(statement.text).union(*map(names_in, printed)):
                    groups = [*(group for group in groups if not group & names), _joined(names, groups)]
    return groups


def _shared_out(steps: Sequence[LogStep], groups: Sequence[_Names]) -> list[list[list[LogStatement]]]:
    """Return each group's statements, step by step. One more list has those that concern no group."""
    chosen: list[list[list[LogStatement]]] = [[[] for _ in steps] for _ in range(len(groups) + 1)]
    reach = [names.union(*map(places_of, names)) for names in groups]
    begun: set[int] = set()
    for place, step in enumerate(steps):
        for statement in step.statements:
            words = names_in(statement.text).union(words_in(statement.text.lower()))
            homes = {number for number, names in enumerate(reach) if words & names}
            # A command that names nothing, such as `make clean`, may undo anything before it.
            sweeps = not statement.only_reads and (not homes or _SWEEPS.search(statement.text))
            homes = homes or {len(groups)}
            if not statement.only_reads:
                begun |= homes
            for number in homes | begun if sweeps else homes:
                chosen[number][place].append(statement)
    return chosen


def _shown_lines(
    step: LogStep, statements: Sequence[LogStatement], wanted: _Names, groups: Sequence[_Names]
) -> list[int]:
    """Return the places of the lines that these statements may have printed, without the middle of a long output."""
    own = _joined(_names_of(statements), groups)
    others = _joined(_names_of(item for item in step.statements if item not in statements), groups)
    lines = {
        place: line for place, line in enumerate(step.lines) if names_in(line) & own or not names_in(line) & others
    }
    ends = {*list(lines)[:_ENDS], *list(lines)[-_ENDS:]}
    return [place for place, line in lines.items() if place in ends or names_in(line) & wanted or _NOTABLE.search(line)]


def _names_of(statements: Iterable[LogStatement]) -> _Names:
    return _Names().union(*(names_in(statement.text) for statement in statements))


def _joined(names: _Names, groups: Sequence[_Names]) -> _Names:
    return names.union(*(group for group in groups if group & names))


def _written(step: LogStep, statements: list[LogStatement], names: _Names, groups: Sequence[_Names]) -> Iterator[str]:
    """Write a step's part of an excerpt. Every line has a prefix, so that output cannot pass for a command."""
    places = {place for place, line in enumerate(step.lines) if names_in(line) & names}
    if not step.statements:
        yield from (f"user: {step.lines[place]}" for place in sorted(places))
        return
    if statements:
        places.update(_shown_lines(step, statements, names, groups))
    elif places:
        statements = [item for item in step.statements if item.only_reads] or step.statements
    else:
        return
    places.update(list(_headings(step.lines, places)))
    yield "$ " + "\n> ".join("; ".join(statement.text for statement in statements).splitlines())
    yield from (f" {step.lines[place]}" for place in sorted(places))
    if step.status and step.statements[-1] in statements:
        yield f"exit {step.status}"


def _headings(lines: Sequence[str], places: set[int]) -> Iterator[int]:
    """Yield the last comment before each of these lines, which often says how to read it."""
    heading = None
    for place, line in enumerate(lines):
        if place in places and heading is not None:
            yield heading
        if line.startswith("#") and not names_in(line):
            heading = place
