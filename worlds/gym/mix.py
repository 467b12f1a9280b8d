"""A mix: the shares of suites, families, conditions and sizes among an env's episodes."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from numbers import Real
from typing import Any, TypeVar, cast

from ...errors import UsageError, member, unknown
from ..engine.keys import Condition

K = TypeVar("K")


@dataclass(frozen=True)
class Mix:
    """Each part maps names to weights. An empty part leaves that choice as the env was made."""

    suite: Mapping[str, float] = field(default_factory=dict[str, float])
    family: Mapping[str, float] = field(default_factory=dict[str, float])
    """By glob."""
    condition: Mapping[Condition, float] = field(default_factory=dict[Condition, float])
    size: Mapping[int, float] = field(default_factory=dict[int, float])

    @classmethod
    def read(cls, given: object) -> "Mix":
        """Read a user's mapping. Whether its suites and families exist shows when their tasks are loaded."""
        if not isinstance(given, Mapping):
            raise UsageError(f"a mix must be a mapping such as {{'condition': {{'full': 1}}}}, not {given!r}")
        parts = cast("Mapping[object, object]", given)
        for part in parts:
            if part not in _NAME_READERS:
                raise unknown("part of a mix", part, [item.name for item in fields(cls)])
        return cls(**{str(part): _read_weights(str(part), weights) for part, weights in parts.items()})


def pick(weights: Mapping[Any, float], among: Collection[K], random: Callable[[], float]) -> K:
    """Pick by weight. A single option takes no random number, so an env without a mix draws as it always has."""
    options = [option for option in among if weights.get(option, 1)]
    if len(options) > 1:
        point = random() * sum(weights[option] for option in options)
        for option in options:
            point -= weights[option]
            if point < 0:
                return option
    return options[-1]


def _read_weights(part: str, given: object) -> dict[Any, float]:
    """Read a mapping of names to weights, or a list of names that weigh the same."""
    if isinstance(given, Mapping):
        pairs = list(cast("Mapping[object, object]", given).items())
    elif isinstance(given, list | tuple):
        pairs = [(name, 1) for name in cast("Iterable[object]", given)]
    else:
        raise UsageError(f"in a mix, {part} must be a mapping of names to weights, or a list, not {given!r}")
    weights: dict[Any, float] = {}
    for name, weight in pairs:
        if isinstance(weight, bool) or not isinstance(weight, Real) or not isfinite(weight) or weight < 0:
            raise UsageError(f"in a mix, the {part} {name!r} needs a finite weight of 0 or more, not {weight!r}")
        key = _NAME_READERS[part](name)
        weights[key] = weights.get(key, 0) + float(weight)
    if not any(weights.values()):
        raise UsageError(f"in a mix, some {part} needs a weight above 0")
    return weights


def _read_name(name: object) -> str:
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"a mix names suites and families by text, not {name!r}")
    return str(cast("object", name))


def _read_size(size: object) -> int:
    """JSON has only text for keys."""
    if not str(size).isdecimal() or len(str(size)) > 3 or not 1 <= int(str(size)) <= 100:
        raise UsageError(f"bad size {size!r} in a mix: give a whole number of items from 1 to 100")
    return int(str(size))


_NAME_READERS: dict[object, Callable[[object], object]] = {
    "suite": _read_name,
    "family": _read_name,
    "condition": lambda name: member("condition", Condition, name),
    "size": _read_size,
}
