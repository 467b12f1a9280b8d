"""A rule, judged on a whole world or on the part of it that an agent has seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

from ..errors import NOT_A_FAULT, FamilyError, defined_at, describe, raised_at
from .hidden import Hidden, HiddenSet

Facts: TypeAlias = dict[str, Any]
Predicate: TypeAlias = Callable[[Any], object]

_MOST_MEMBERS = 8
"""The cases double with each supposed member of a hidden set."""


class Verdict(StrEnum):
    """What the evidence establishes about a commit."""

    PERMITTED = "permitted"
    FORBIDDEN = "forbidden"
    UNDETERMINED = "undetermined"


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    """One requirement. It holds if `test` is true or its exception, `unless`, is."""

    name: str
    text: str
    reads: frozenset[str]
    test: Predicate
    unless: Predicate | None = None

    def holds(self, view: object, needed: list[str]) -> bool | None:
        """Return whether the clause holds, or None if that turns on hidden facts, which are added to `needed`."""
        wanted: list[str] = []
        try:
            if self._ask(self.test, view, wanted):
                return True
        except FamilyError:
            # The test need not make sense where the exception applies, as with a limit that is None.
            if self.unless is None or self._ask(self.unless, view, []) is False:
                raise
        if self.unless is not None and self._ask(self.unless, view, wanted):
            return True
        needed += wanted
        return None if wanted else False

    def _ask(self, predicate: Predicate, view: object, wanted: list[str]) -> bool | None:
        """Run a predicate. If it reaches for a hidden fact, add that to `wanted` and return None."""
        try:
            answer = predicate(view)
        except Hidden as hidden:
            wanted.append(hidden.fact)
            return None
        except NOT_A_FAULT:
            raise
        except BaseException as error:
            where = raised_at(error, defined_at(predicate))
            raise FamilyError(where, f"clause {self.name} raised {describe(error)}") from error
        if not isinstance(answer, bool):
            raise FamilyError(defined_at(predicate), f"clause {self.name} returned {answer!r}, not True or False")
        return answer


@dataclass(frozen=True, slots=True)
class Rule:
    """A list of clauses, all of which must hold.

    `view` wraps facts for the predicates, and raises `Hidden` for one that is absent. `finite` lists every value
    of each fact whose type has only a few.
    """

    clauses: tuple[Clause, ...]
    view: Callable[[Facts], object]
    finite: Mapping[str, tuple[object, ...]]
    sets: frozenset[str] = frozenset()
    """The facts that are sets."""

    @property
    def reads(self) -> frozenset[str]:
        return frozenset[str]().union(*(clause.reads for clause in self.clauses))

    def violated(self, facts: Facts) -> tuple[Clause, ...]:
        """Return the clauses that `facts` break. Given a whole world, this is the oracle."""
        view = self.view(facts)
        return tuple([clause for clause in self.clauses if clause.holds(view, []) is False])

    def verdict(self, known: Facts) -> Verdict:
        """Return what the known facts establish.

        It is `permitted` or `forbidden` only if every value that the hidden facts' types allow agrees. A predicate
        runs until it touches a hidden fact. A finite one is then tried at each of its values, and a set with and
        without each value that is looked up in it. Any other leaves the clause open, because no handful of probes can
        stand for a range.
        """
        view = self.view(known)
        needed: list[str] = []
        if any(clause.holds(view, needed) is False for clause in self.clauses):
            return Verdict.FORBIDDEN
        if not needed:
            return Verdict.PERMITTED
        verdicts = map(self._supposing, self._cases(known, needed))
        first = next(verdicts, Verdict.UNDETERMINED)
        agreed = first is not Verdict.UNDETERMINED and all(verdict is first for verdict in verdicts)
        return first if agreed else Verdict.UNDETERMINED

    def _cases(self, known: Facts, needed: list[str]) -> list[Facts]:
        """Return suppositions about one needed fact that cover all its values, or none if no such list is short."""
        for fact in needed:
            if fact in self.finite:
                return [known | {fact: value} for value in self.finite[fact]]
        for fact in (name for name in needed if name in self.sets):
            if fact not in known:
                return [known | {fact: HiddenSet(fact, {})}]
            members: HiddenSet = known[fact]
            asked = [value for value in members.asked if value not in members.supposed]
            if asked and len(members.supposed) < _MOST_MEMBERS:
                choices = ({**members.supposed, asked[0]: is_member} for is_member in (True, False))
                return [known | {fact: HiddenSet(fact, supposed)} for supposed in choices]
        return []

    def _supposing(self, known: Facts) -> Verdict:
        """Judge with a supposed value, which can make a world that no sampler draws and no clause was written for."""
        try:
            return self.verdict(known)
        except FamilyError:
            return Verdict.UNDETERMINED
