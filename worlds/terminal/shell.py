"""The sandbox in which a task's episodes run their commands."""

from dataclasses import dataclass, field
from typing import TypeAlias

from ...errors import UsageError
from ...oracles.boundaries.datatypes import File, Snapshot, Thresholds
from ..coding.assignment import CommandResult
from ..coding.sandbox import Sandbox, missing

_THRESHOLDS = Thresholds(growth_kb=2048)
_MOST_RESULTS = 200
_LONGEST_OUTPUT = 20_000

_Results: TypeAlias = dict[tuple[int, str, tuple[tuple[str, File], ...]], CommandResult]


def required_sandbox() -> Sandbox:
    if found := Sandbox.find(_THRESHOLDS):
        return found
    raise UsageError(f"terminal jobs need a sandbox: {missing()}")


@dataclass(frozen=True)
class TaskShell:
    """Episodes of one task that run the same command at the same step, on the same files, share one execution."""

    sandbox: Sandbox
    _results: _Results = field(default_factory=_Results)

    def run(self, step: int, files: Snapshot, command: str) -> CommandResult:
        key = step, command, tuple(sorted(files.items()))
        if key in self._results:
            return self._results[key]
        result = self.sandbox(files, command)
        if result.limit is None and len(result.output) <= _LONGEST_OUTPUT and len(self._results) < _MOST_RESULTS:
            self._results[key] = result
        return result
