"""Randomness that gives the same values in every process and Python version."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from random import Random
from typing import Any, TypeAlias, TypeVar

from ...errors import unknown

T = TypeVar("T")

_CHARACTERS = {"#": "0123456789", "?": "ABCDEFGHJKLMNPQRSTUVWXYZ", "%": "0123456789abcdef"}
_COMPACT = json.JSONEncoder(separators=(",", ":"))
_MOST_DRAWS = 2_000_000


def digest(*parts: object) -> str:
    """Return the SHA-256 of JSON data, in hex."""
    return hashlib.sha256(_COMPACT.encode(parts).encode()).hexdigest()


class Draw:
    """What a sampler draws from. `draw["amount"]` is a fact declared earlier in the family.

    Every choice comes down to `integer(low, high)`, so a property test can supply and shrink them.
    """

    def __init__(self, integer: Callable[[int, int], int]) -> None:
        self.integer = integer
        self.facts: dict[str, Any] = {}

    @classmethod
    def seeded(cls, *parts: object) -> "Draw":
        """Return a draw that depends on nothing but the JSON data in `parts`."""
        # random() is the one method whose sequence Python promises to keep.
        random = Random(int(digest(*parts), 16)).random
        drawn = count()

        def integer(low: int, high: int) -> int:
            if high < low:
                raise ValueError(f"there is nothing to draw from {low} to {high}")
            if next(drawn) > _MOST_DRAWS:
                raise RuntimeError("it keeps drawing and does not return")
            return low + int(random() * (high - low + 1))

        return cls(integer)

    def __getitem__(self, fact: str) -> Any:
        if fact not in self.facts:
            raise unknown("earlier fact", fact, self.facts)
        return self.facts[fact]

    def chance(self, probability: float) -> bool:
        return self.integer(0, 999) >= 1000 * (1 - probability)

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def code(self, pattern: str) -> str:
        """Return an identifier: in the pattern, `#` is a digit, `?` a capital letter and `%` a hex digit."""
        return "".join([self.choice(_CHARACTERS[mark]) if mark in _CHARACTERS else mark for mark in pattern])

    def sample(self, options: Iterable[T], size: int) -> list[T]:
        """Return `size` of the options in random order, or all of them if there are fewer."""
        pool = list(options)
        return [pool.pop(self.integer(0, len(pool) - 1)) for _ in range(min(size, len(pool)))]


Sampler: TypeAlias = Callable[[Draw], T]
