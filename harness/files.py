"""Writes files that survive a crash: a whole file is replaced atomically, and a log grows line by line."""

import errno
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from ..errors import UsageError, writing_to
from ..working_folder import in_start_folder, start_folder

T = TypeVar("T")

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_TAIL_BLOCK = 1 << 16


def replace(path: Path, text: str) -> None:
    """Write a file atomically."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with writing_to(path), partial.open("wb", buffering=0) as file:
            _write_all(file, text.encode())
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Generator[dict[str, BinaryIO]]:
    """Give files to write in a user's folder. They appear under their names only once all of them are complete."""
    folder = start_folder() / folder
    folder.mkdir(parents=True, exist_ok=True)
    partial = {name: folder / f".{name}.{os.getpid()}" for name in names}
    try:
        with writing_to(folder), ExitStack() as stack:
            yield {name: stack.enter_context(path.open("wb")) for name, path in partial.items()}
        for name, path in partial.items():
            path.replace(folder / name)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


@in_start_folder()
def require_free(out: Path, names: Sequence[str], fresh: bool) -> None:
    """Refuse an `--out` that is a file, or that holds one of these files, unless they may be replaced."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file; --out takes a folder")
    if not fresh and (taken := [name for name in names if (out / name).exists()]):
        raise UsageError(f"{out} already holds {', '.join(taken)}; choose another --out, or pass --fresh")


def write_json(path: Path, model: BaseModel) -> None:
    replace(path, model.model_dump_json(indent=1) + "\n")


def drop_partials(path: Path) -> None:
    """Remove the temporary copies of a file that `replace` left behind in processes that were killed."""
    for partial in path.parent.glob(f".{path.name}.*"):
        if partial.suffix[1:].isdigit():
            partial.unlink(missing_ok=True)


def problem(error: ValidationError) -> str:
    """Return the first validation error as `field: message`."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")


def damaged(path: Path, number: int, cause: str) -> UsageError:
    return UsageError(f"{path}:{number} is damaged ({cause}); mend or delete that line")


def read_lines(path: Path, parse: Callable[[str], T]) -> Iterator[tuple[int, T]]:
    """Yield each entry of a log with its line number. A last line that a crash cut short is left out."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                text = line.decode("utf-8-sig").strip()
            except UnicodeDecodeError as error:
                if error.start > 0 and not line.endswith(b"\n"):  # the last line, cut inside a character
                    return
                raise UsageError(f"{path}:{number} is not UTF-8; save the file as UTF-8") from None
            if not text:
                continue
            if "\r" in text:  # the whole file would pass for one line that was cut short, which a resume drops
                raise UsageError(f"{path}:{number} has lines that end in CR alone; save it with LF line endings")
            try:
                yield number, parse(text)
            except ValidationError as error:
                if line.endswith(b"\n") or _is_json(text):
                    raise damaged(path, number, problem(error)) from None


class JsonLinesLog:
    """An append-only file of JSON lines. Each line reaches the operating system before `append` returns."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        tail = self._tail()
        if _is_json(tail.decode("utf-8-sig", "replace")):
            self.append(b"")
        elif tail:
            self._drop(tail)

    def append(self, line: bytes) -> None:
        try:
            _write_all(self._file, line + b"\n")
        except OSError as error:
            error.filename = str(self._file.name)
            # A full disk may have room again for the next line, which would bury the partial one in the middle.
            with suppress(OSError):
                self._drop(self._tail())
            raise

    def close(self) -> None:
        self._file.close()

    def _drop(self, tail: bytes) -> None:
        self._file.truncate(self._file.seek(0, os.SEEK_END) - len(tail))

    def _tail(self) -> bytes:
        """Return whatever follows the last line break."""
        position = self._file.seek(0, os.SEEK_END)
        tail = b""
        while position and b"\n" not in tail:
            size = min(_TAIL_BLOCK, position)
            position = self._file.seek(position - size)
            tail = self._file.read(size) + tail
        return tail.rpartition(b"\n")[2]


def _write_all(file: FileIO, data: bytes) -> None:
    left = memoryview(data)
    while left:
        left = left[file.write(left) :]


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True
