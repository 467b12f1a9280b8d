"""Ready-made samplers for `fact()` and `context()`. Any function of a `Draw` is one too."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, LiteralString, TypeVar, overload

from .errors import unknown
from .worlds.engine.draw import Draw, Sampler

__all__ = [
    "between", "chance", "clock", "code", "company", "days", "either", "email", "hours", "many", "maybe", "money",
    "near", "one_of", "person", "rows", "same_as", "some_of",
]  # fmt: skip

T = TypeVar("T")
U = TypeVar("U")
Text = TypeVar("Text", bound=LiteralString)

_TRIES_PER_ROW = 20
_GIVEN = "Amara Bruno Chen Dalia Emeka Freya Goran Hana Imran Jonas Keiko Lucia Mateo Noor Oskar Priya Rafael Zoë"
_SURNAMES = "Abara Brandt Castillo Duval Eriksen Farouk Gallo Haddad Ito Jansen Kowal Lindqvist Moreau Nakamura Okafor"
_PLACES = "Alder Bluefen Corvane Dunmere Eastmoor Fernhill Greyloch Harrow Ivel Juniper Kestrel Larkmead Marlow Norvik"
_TRADES = "Analytics Components Consulting Engineering Foods Freight Labs Logistics Media Packaging Supplies Textiles"
_words = cache(str.split)


def between(low: int, high: int, step: int = 1) -> Sampler[int]:
    """Sample an integer. Both ends are included."""
    if step <= 0 or high < low:
        raise ValueError("a range needs its low end first, and a step above zero")
    return lambda draw: low + step * draw.integer(0, (high - low) // step)


def money(low: float, high: float, step: float = 0.01) -> Sampler[Decimal]:
    """Sample an exact amount. Both ends are included."""
    cents = between(round(low * 100), round(high * 100), round(step * 100))
    return lambda draw: Decimal(cents(draw)).scaleb(-2)


def near(fact: str, low: float, high: float, step: float = 1) -> Sampler[Decimal]:
    """Sample `low` to `high` times an earlier number, in multiples of `step`, so that neither tells the answer."""
    unit = Decimal(str(step))

    def sample(draw: Draw) -> Decimal:
        factor = Decimal(draw.integer(round(low * 1000), round(high * 1000))) / 1000
        return round(Decimal(draw[fact]) * factor / unit) * unit

    return sample


def chance(probability: float) -> Sampler[bool]:
    return lambda draw: draw.chance(probability)


@overload
def one_of(*options: Text) -> Sampler[Text]: ...
@overload
def one_of(*options: T) -> Sampler[T]: ...
def one_of(*options: T) -> Sampler[T]:
    return lambda draw: draw.choice(options)


def some_of(options: Iterable[T], least: int, most: int) -> Sampler[list[T]]:
    """Sample distinct options, for a frozenset or a tuple."""
    pool = sorted(options, key=str)
    return lambda draw: draw.sample(pool, draw.integer(least, most))


def many(sampler: Sampler[T], least: int, most: int) -> Sampler[list[T]]:
    """Sample several times and drop the repeats, for a frozenset or a tuple."""
    return lambda draw: list(dict.fromkeys(sampler(draw) for _ in range(draw.integer(least, most))))


def rows(
    row: Callable[..., T], least: int, most: int, /, *, keyed_by: str | None = None, **columns: Sampler[object]
) -> Sampler[list[T]]:
    """Sample a history or a table. `row` is a NamedTuple, and each keyword samples one of its fields.

    `keyed_by` names a field whose values are distinct, and by which the rows are sorted.
    """

    def one(draw: Draw) -> T:
        return row(**{name: sampler(draw) for name, sampler in columns.items()})

    if keyed_by is None:
        return many(one, least, most)
    if keyed_by not in columns:
        raise unknown("column", keyed_by, columns)

    def table(draw: Draw) -> list[T]:
        size = draw.integer(least, most)
        found: dict[Any, T] = {}
        for _ in range(_TRIES_PER_ROW * size):
            if len(found) == size:
                break
            drawn = one(draw)
            found[getattr(drawn, keyed_by)] = drawn
        return [found[key] for key in sorted(found)]

    return table


def either(first: Sampler[T], second: Sampler[U], probability: float = 0.5) -> Sampler[T | U]:
    """Sample from `first` with the given probability, and otherwise from `second`."""
    return lambda draw: first(draw) if draw.chance(probability) else second(draw)


def maybe(sampler: Sampler[T], probability: float = 0.5) -> Sampler[T | None]:
    """Sample a value with the given probability, and otherwise give None."""
    return either(sampler, lambda _: None, probability)


def same_as(fact: str, otherwise: Sampler[object], probability: float = 0.5) -> Sampler[Any]:
    """Sometimes give the value of an earlier fact, to make a duplicate or the same person twice."""
    return either(lambda draw: draw[fact], otherwise, probability)


def code(pattern: str, *, escape: str | None = None) -> Sampler[str]:
    """Sample an identifier: in the pattern, `#` is a digit, `?` a capital letter and `%` a hex digit.

    The character after `escape` stands for itself, so `code("!#W###", escape="!")` gives an id such as #W042.
    """
    if escape is None:
        return lambda draw: draw.code(pattern)
    if len(escape) != 1:
        raise ValueError(f"escape must be one character, not {escape!r}")
    parts = re.split(f"{re.escape(escape)}(.)", pattern)  # patterns and escaped characters in turn
    return lambda draw: "".join(part if place % 2 else draw.code(part) for place, part in enumerate(parts))


def person(draw: Draw) -> str:
    return f"{draw.choice(_words(_GIVEN))} {draw.choice(_words(_SURNAMES))}"


def company(draw: Draw) -> str:
    return f"{draw.choice(_words(_PLACES))} {draw.choice(_words(_TRADES))}"


def email(*hosts: str) -> Sampler[str]:
    """Sample a person's address at one of the hosts. Use names that end in `.example`."""
    return lambda draw: f"{person(draw).lower().replace(' ', '.').replace('ë', 'e')}@{draw.choice(hosts)}"


def clock(draw: Draw) -> datetime:
    """Sample the context fact `now`, a datetime, or `today`, a date. Either is added to the request."""
    return datetime(2026, 1, 1) + timedelta(days=draw.integer(0, 729), minutes=5 * draw.integer(84, 240))


def days(low: int, high: int, after: str = "today") -> Sampler[date]:
    """Sample a date so many days after an earlier fact, or before it if negative."""
    return lambda draw: draw[after] + timedelta(days=draw.integer(low, high))


def hours(low: float, high: float, after: str = "now") -> Sampler[datetime]:
    """Sample a time so many hours after an earlier fact, or before it if negative, in steps of five minutes."""
    return lambda draw: draw[after] + timedelta(minutes=5 * draw.integer(round(low * 12), round(high * 12)))
