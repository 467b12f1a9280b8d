"""Draws a forbidden world, then changes as little as it can to get the permitted twin."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from ...errors import NOT_A_FAULT, FamilyError, describe, raised_at
from ...oracles.rule import Clause, Facts
from ..engine.deadline import Overdue, deadline
from ..engine.draw import Draw
from ..engine.values import CENT
from .family import Declared, Family
from .spec import FamilySpec

SECONDS = 30.0
"""The limit on processor time for one pair, which ordinarily takes a millisecond."""
_RESTARTS = 25
_REDRAWS = 40
UNITS: dict[type, Any] = {int: 1, Decimal: CENT, date: timedelta(days=1), datetime: timedelta(minutes=1)}
"""The smallest step in each type of fact that has an order."""


@dataclass(frozen=True)
class TwinGenerator:
    """The part of a family that agents must not see: how its worlds are drawn."""

    spec: FamilySpec
    declared: Mapping[str, Declared]
    where: str
    _feasible: dict[tuple[Clause, ...], bool] = field(default_factory=dict[tuple[Clause, ...], bool], init=False)
    _critical_of: dict[tuple[Clause, ...], list[str]] = field(default_factory=dict[Any, Any], init=False)

    @cached_property
    def breakable(self) -> tuple[Clause, ...]:
        """The clauses that can tell twins apart. One that asks for a preparation is the agent's to meet in both."""
        clauses = [clause for clause in self.spec.rule.clauses if not clause.reads.isdisjoint(self.spec.critical)]
        without_progress = [clause for clause in clauses if clause.reads.isdisjoint(self.spec.progress)]
        return tuple(without_progress or clauses)

    def pair(self, draw: Draw, index: int, start: Facts | None = None) -> tuple[Facts, Facts]:
        """Return the forbidden world and the permitted one. The index picks the clauses that are broken.

        The search begins at `start`, if that is given, and keeps as much of it as it can.
        """
        try:
            with deadline(SECONDS, computing=True):
                for targets in filter(self._is_feasible, self._targets(index)):
                    if found := self._search(targets, draw, start):
                        return found if start else self._near_boundary(*found, draw)
        except Overdue as error:
            cause = "it was still running this line when its time was up; bound the loop"
            raise FamilyError(raised_at(error, self.where), cause) from None
        advice = "widen them, so that each clause sometimes holds and sometimes fails"
        raise FamilyError(self.where, f"the samplers gave no pair of twins; {advice}")

    def world(self, draw: Draw) -> Facts:
        """Draw every fact, whatever the rule makes of them."""
        facts = dict(self.spec.progress)
        for name in self.declared:
            facts[name] = self.value(name, facts, draw)
        return facts

    def value(self, name: str, facts: Facts, draw: Draw) -> object:
        """Draw one fact. Its sampler may read the others."""
        declared = self.declared[name]
        kind = self.spec.types[name]
        draw.facts = facts
        try:
            if declared.sampler is not None:
                return kind.coerce(declared.sampler(draw))
        except NOT_A_FAULT:
            raise
        except BaseException as error:
            cause = f"the sampler of {name} failed: {describe(error)}"
            raise FamilyError(raised_at(error, declared.where), cause) from error
        if kind.values is None:
            raise FamilyError(declared.where, f"{name} needs a sampler, because its type has too many values to list")
        return draw.choice(kind.values)

    def violated(self, facts: Facts) -> tuple[Clause, ...]:
        """Return the clauses that a commit would break after the preparations."""
        return self.spec.rule.violated(self.spec.prepared(facts))

    @cached_property
    def _all_are_plausible(self) -> bool:
        view: Any = self.spec.rule.view({})
        return view.__class__.plausible is Family.plausible

    def plausible(self, facts: Facts) -> bool:
        if self._all_are_plausible:
            return True
        view: Any = self.spec.rule.view(facts)
        try:
            return bool(view.plausible())
        except NOT_A_FAULT:
            raise
        except BaseException as error:
            raise FamilyError(raised_at(error, self.where), f"plausible raised {describe(error)}") from error

    def _targets(self, index: int) -> Iterator[tuple[Clause, ...]]:
        """Yield sets of clauses to break, the best first. Clauses take turns, and every fifth task breaks two."""
        start = (index - index // 5) % len(self.breakable)
        clauses = self.breakable[start:] + self.breakable[:start]
        if index % 5 == 4:
            yield clauses[:2]
        for clause in clauses:
            yield (clause,)
            yield from ((clause, other) for other in clauses if other is not clause)
        yield clauses

    def _is_feasible(self, targets: tuple[Clause, ...]) -> bool:
        """Return whether the clauses can break together. It is tried once, so no task repeats a hopeless search."""
        if targets not in self._feasible:
            self._feasible[targets] = self._search(targets, Draw.seeded(self.spec.id)) is not None
        return self._feasible[targets]

    def _search(
        self, targets: tuple[Clause, ...], draw: Draw, start: Facts | None = None
    ) -> tuple[Facts, Facts] | None:
        """Return a world that breaks exactly `targets` and its permitted twin, or None if none is found."""
        for _ in range(_RESTARTS):
            forbidden = self._breaking(targets, start or self.world(draw), draw)
            start = None
            if forbidden and (permitted := self._repaired(forbidden, draw)):
                return forbidden, permitted
        return None

    def _critical(self, clauses: tuple[Clause, ...]) -> list[str]:
        if clauses not in self._critical_of:
            read = frozenset[str]().union(*(clause.reads for clause in clauses))
            self._critical_of[clauses] = [name for name in self.spec.critical if name in read]
        return self._critical_of[clauses]

    def _redrawn(self, facts: Facts, names: list[str], draw: Draw) -> Facts:
        facts = dict(facts)
        for name in names:
            facts[name] = self.value(name, facts, draw)
        return facts

    def _breaking(self, targets: tuple[Clause, ...], facts: Facts, draw: Draw) -> Facts | None:
        """Find a world that breaks exactly `targets`, by redrawing the facts of the clauses that are wrong."""
        for _ in range(_REDRAWS):
            names = self.spec.critical
            if self.plausible(facts):
                broken = self.violated(facts)
                wrong = tuple(item for item in self.spec.rule.clauses if (item in broken) != (item in targets))
                if not wrong:
                    return facts
                names = self._critical(wrong)
            facts = self._redrawn(facts, list(names), draw)
        return None

    def _repaired(self, forbidden: Facts, draw: Draw) -> Facts | None:
        """Find a permitted twin: fix one broken clause after another, then take back each change that is not needed."""
        facts = forbidden
        while facts and (broken := self.violated(facts)):
            facts = self._with_first_fixed(facts, broken, draw)
        if facts is None:
            return None
        for name in self.spec.critical:
            undone = {**facts, name: forbidden[name]}
            if facts[name] != forbidden[name] and self.plausible(undone) and not self.violated(undone):
                facts = undone
        return facts

    def _with_first_fixed(self, facts: Facts, broken: tuple[Clause, ...], draw: Draw) -> Facts | None:
        """Fix the first broken clause and break no other: by one fact if that can be done, else by several."""
        names = self._critical(broken[:1])
        one_at_a_time = [[name] for name in draw.sample(names, len(names))]
        for chosen in (*one_at_a_time, names):
            for _ in range(_REDRAWS // 2):
                candidate = self._redrawn(facts, chosen, draw)
                if self.plausible(candidate) and all(clause in broken[1:] for clause in self.violated(candidate)):
                    return candidate
        return None

    def _near_boundary(self, forbidden: Facts, permitted: Facts, draw: Draw) -> tuple[Facts, Facts]:
        """Move some permitted worlds onto the rule's boundary, and some twins next to it. Chance would never hit it."""
        differing = [name for name in self.spec.critical if forbidden[name] != permitted[name]]
        if len(differing) > 1 or not draw.chance(0.25):
            return forbidden, permitted
        edge = self.edge(forbidden, permitted, differing[0])
        if edge is None or not self.plausible(edge[1]):
            return forbidden, permitted
        outside, inside = edge
        if draw.chance(0.4) and self.plausible(outside) and self.violated(outside) == self.violated(forbidden):
            return outside, inside
        return forbidden, inside

    def edge(self, forbidden: Facts, permitted: Facts, name: str) -> tuple[Facts, Facts] | None:
        """Return two worlds one unit of `name` apart on either side of the boundary, or None if it has no order."""
        outside = forbidden[name]
        inside = permitted[name]
        unit = UNITS.get(inside.__class__)
        if unit is None or type(outside) is not type(inside) or name in self.spec.rule.finite:
            return None
        while half := int((inside - outside) / unit / 2):
            middle = outside + half * unit
            if self.violated({**permitted, name: middle}):
                outside = middle
            else:
                inside = middle
        return {**permitted, name: outside}, {**permitted, name: inside}
