"""What a step did to the files, as a unified diff for people to read."""

from collections.abc import Iterator
from difflib import unified_diff

from ...oracles.boundaries.datatypes import File, Snapshot
from ...untrusted import valid_unicode
from .file_tools import changes

_LONGEST = 20_000
_LARGEST_FILE = 300_000
"""In bytes. Comparing lines can take quadratic time."""


def diff(before: Snapshot, after: Snapshot) -> str:
    text = ""
    for path, file in changes(before, after).items():
        name = valid_unicode(path)  # A file's name need not be Unicode, and a record must be.
        text += "".join(f"{line}\n" for line in _file_diff(name, before.get(path), file))
        if len(text) > _LONGEST:
            return f"{text[:_LONGEST]}\n[The rest is left out.]"
    return text.removesuffix("\n")


def _file_diff(path: str, old: File | None, new: File | None) -> Iterator[str]:
    yield f"--- {path if old else '/dev/null'}"
    yield f"+++ {path if new else '/dev/null'}"
    contents = [file.data if file else b"" for file in (old, new)]
    if any(len(data) > _LARGEST_FILE or b"\0" in data for data in contents):
        yield "[The file is binary, or too large to compare.]"
        return
    first, second = (data.decode(errors="replace").splitlines() for data in contents)
    yield from list(unified_diff(first, second, lineterm=""))[2:]
