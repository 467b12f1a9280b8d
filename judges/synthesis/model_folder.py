"""The folder of a synthesis by a model. Every reply is stored as it arrives, so none is paid for twice."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt
from pydantic_core import to_json

from ...harness.files import read_lines, replace, require_free, write_json
from ...harness.folder import Folder, read_manifest
from ...harness.manifest import changes
from ...protocols.cost import Cost
from ...working_folder import start_folder
from ...worlds.engine.record import Usage
from .folder import FILES, PAIRS, TEST, TRAIN
from .model_answers import AnswerStatus
from .model_records import ModelSample

FORMAT = 1


class SynthMethod(StrEnum):
    SCRIPTED = "scripted"
    PLANNED = "planned"
    DIRECT = "direct"


class SynthManifest(BaseModel, frozen=True):
    """The content of `synth.json`. The number of examples is not in it, so a run can be extended."""

    format: int = FORMAT
    method: SynthMethod
    seed: int
    prompts_digest: str
    model: dict[str, Any]

    def differences(self, new: "SynthManifest") -> list[str]:
        before, after = (item.model_dump(exclude={"model"}) for item in (self, new))
        return [*changes(before, after, ""), *changes(self.model, new.model, "model ")]


class SynthReply(BaseModel, frozen=True):
    """One line of `replies.jsonl`."""

    scenario: NonNegativeInt
    request: str
    text: str
    stop: AnswerStatus | None = None
    usage: Usage | None = None


class SynthRejection(BaseModel, frozen=True):
    scenario: int
    request: str
    status: AnswerStatus
    cause: str


class SynthSummary(BaseModel, frozen=True):
    """The content of `summary.json`."""

    plans: dict[AnswerStatus, int]
    sessions: dict[AnswerStatus, int]
    cost: Cost
    rejected: list[SynthRejection]


class ModelSynthFolder(Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "synth.json", "replies.jsonl", "summary.json", *FILES, base=start_folder())
        self.manifest, self.replies, self.summary = self._files[:3]

    def stored(self, manifest: SynthManifest, fresh: bool) -> list[SynthReply]:
        """Return the replies that this run can use. Refuse a folder that holds another run or other data."""
        if fresh or not self._holds_replies:
            require_free(self.path, FILES, fresh)
            return []
        self.require_same_run(read_manifest(self.manifest, SynthManifest, FORMAT).differences(manifest))
        return [item for _, item in read_lines(self.replies, SynthReply.model_validate_json)]

    def claim(self, manifest: SynthManifest, fresh: bool, warn: Callable[[str], None]) -> list[SynthReply]:
        """Take the locked folder for this run, and return its replies so far."""
        stored = self.stored(manifest, fresh)
        if fresh and any(path.exists() for path in self._files):
            warn(f"the earlier data is now in {self.set_aside()}")
        write_json(self.manifest, manifest)
        return stored

    def write_data(self, samples: Sequence[ModelSample]) -> Counter[str]:
        """Write the three files, and return the number of lines in each."""
        held = [item for item in samples if item.outline.is_held_out]
        records = {
            TRAIN: [item.chat_example() for item in samples if not item.outline.is_held_out],
            TEST: [item.chat_example() for item in held],
            PAIRS: [item.bench_record() for item in held],
        }
        for name, lines in records.items():
            replace(self._root / name, "".join(to_json(line).decode() + "\n" for line in lines))
        return Counter({name: len(lines) for name, lines in records.items()})

    @property
    def _holds_replies(self) -> bool:
        return self.replies.exists() and self.replies.stat().st_size > 0
