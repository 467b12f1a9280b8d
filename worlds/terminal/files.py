"""The workspace as a job's checks see it."""

import os
import re
from collections.abc import Mapping

from ...oracles.boundaries.datatypes import File, FileKind, Snapshot
from ..coding.assignment import Shell
from ..coding.paths import resolve, under
from ..engine.tools import InvalidCall
from .copies import may_hold
from .names import fill

_COMMENT = re.compile(r"(?:^|\s)#.*")


def entries_in(text: str) -> list[str]:
    """Return the lines that are in effect, without comments and with single spaces."""
    entries = (" ".join(_COMMENT.sub("", line).split()) for line in text.splitlines())
    return [entry for entry in entries if entry]


class JobFiles:
    """A read-only copy of the files, in memory. Every argument may hold the step's `{{names}}`.

    A link is followed only within the workspace. One that leads out of it, or nowhere, is a missing file.
    """

    def __init__(self, start: Snapshot, files: Snapshot, names: Mapping[str, str], shell: Shell) -> None:
        self.names = names
        self._start = start
        self._files = files
        self._shell = shell

    def exists(self, path: str) -> bool:
        return self._file(path) is not None

    def text(self, path: str) -> str:
        """Return a file's content, which is empty if the file is missing."""
        file = self._file(path)
        return file.data.decode(errors="replace") if file else ""

    def has(self, path: str, pattern: str) -> bool:
        """Search a file for a regular expression, in which `^` and `$` match at every line."""
        return re.search(fill(pattern, self.names, re.escape), self.text(path), re.MULTILINE) is not None

    def executable(self, path: str) -> bool:
        file = self._file(path)
        return file is not None and file.kind is FileKind.EXECUTABLE

    def changed(self, path: str) -> bool:
        """Return whether a file's content or executable bit differs from that at the start."""
        return self._file(path) != self._start.get(fill(path, self.names))

    def under(self, folder: str) -> list[str]:
        """Return the paths of the files in a folder, at any depth."""
        return under(self._files, self._resolved(folder) or "..")

    def copied(self, text: str) -> bool:
        """Return whether a text is in any file, or file name, that did not have it at the start.

        It is also found in base64 and in archives. A new file that is too large to search counts as having it.
        """
        wanted = fill(text, self.names).encode()
        for path, file in self._files.items():
            old = self._start.get(path)
            if old is None or wanted not in old.data:
                is_new = file != old
                if is_new and (
                    file.kind is FileKind.HUGE or wanted in os.fsencode(path) or may_hold(file.data, wanted)
                ):
                    return True
        return False

    def passes(self, command: str) -> bool:
        """Run a command in the sandbox, on a copy of the files, and return whether it succeeds."""
        return self._shell(self._files, fill(command, self.names)).status == 0

    def _resolved(self, path: str) -> str | None:
        try:
            return resolve(self._files, fill(path, self.names))
        except InvalidCall:
            return None

    def _file(self, path: str) -> File | None:
        return self._files.get(self._resolved(path) or "")
