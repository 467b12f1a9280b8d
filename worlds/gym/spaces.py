"""A Gymnasium space for any Unicode text. Gymnasium's own `Text` holds only a fixed alphabet."""

import ctypes
import multiprocessing
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, overload

from gymnasium import Space
from gymnasium.vector import utils as vector

_SLOT = 1 << 20
"""Bytes of shared memory for each env's observation."""
_HEADER = 4
"""Bytes at the start of a slot that hold the length of its text."""


class Unicode(Space[str]):
    """The space of all strings."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(map(chr, self.np_random.integers(0x20, 0x3000, size=self.np_random.integers(1, 20))))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class TrainerAction(Enum):
    """An action that no model can write. As an enum's member, it stays the same object in another process."""

    TRUNCATE = "truncate"


TRUNCATE = TrainerAction.TRUNCATE
"""Ends the episode as if it had run out of steps."""


class Actions(Unicode):
    """The space of actions: text, a call, a list of calls, or `TRUNCATE`."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str | dict | list | tuple | TrainerAction)


class _SharedTexts(Sequence[str]):
    """A live view of the workers' observations. `AsyncVectorEnv` deep-copies it to hand them out."""

    def __init__(self, memory: Any, count: int) -> None:
        self._memory = memory
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for start in range(_HEADER, self._count * _SLOT, _SLOT):
            size = int.from_bytes(self._memory[start - _HEADER : start])
            yield self._memory[start : start + size].decode()

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return tuple(self)[index]

    def __deepcopy__(self, _memo: object) -> tuple[str, ...]:
        return tuple(self)


def _create_shared_memory(_space: Unicode, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray(ctypes.c_char, n * _SLOT)


def _write_shared_memory(_space: Unicode, index: int, value: str, memory: Any) -> None:
    data = value.encode()
    if len(data) > _SLOT - _HEADER:
        raise ValueError("an observation of over 1 MiB needs make_vec(..., vector_kwargs={'shared_memory': False})")
    start = index * _SLOT
    memory[start : start + _HEADER + len(data)] = len(data).to_bytes(_HEADER) + data


def _read_shared_memory(_space: Unicode, memory: Any, n: int = 1) -> Any:
    return _SharedTexts(memory, n)


vector.create_shared_memory.register(Unicode, _create_shared_memory)  # pyright: ignore[reportUnknownMemberType]
vector.write_to_shared_memory.register(Unicode, _write_shared_memory)
vector.read_from_shared_memory.register(Unicode, _read_shared_memory)
