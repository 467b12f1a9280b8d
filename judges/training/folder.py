"""Starts, pauses, resumes and finishes a training run in its folder."""

import asyncio
import shutil
import signal
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from time import monotonic
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ... import __version__
from ...agents.models.pretrained import TRAINED, Pretrained
from ...agents.models.tool_chat import ToolChat
from ...errors import UsageError
from ...harness.files import problem, replace, write_json
from ...harness.folder import Folder, now
from ...harness.manifest import changes
from ...loading import read_text
from ..local.settings import FILE, LocalJudgeSettings, read_settings
from .calibration import calibrate
from .examples import TrainingData
from .fitting import FineTuning, HardwareSettings, latest_checkpoint
from .recipe import TrainingSettings

FORMAT = 1

T = TypeVar("T", bound=BaseModel)


class TrainingManifest(BaseModel, frozen=True):
    """The content of `training.json`."""

    format: int = FORMAT
    twingym: str
    started: str
    model: str
    model_digest: str
    data: str
    data_digest: str
    size: int | None
    recipe: TrainingSettings

    def differences(self, new: "TrainingManifest") -> list[str]:
        """Return how `new` differs. The model and the data may move, since they are compared by content."""
        compared = {"format", "model_digest", "data_digest", "size"}
        before, after = (item.model_dump(include=compared) | item.recipe.model_dump() for item in (self, new))
        return list(changes(before, after, ""))


class TrainingResult(BaseModel, frozen=True):
    """The content of `result.json`: how far the saved model has been trained."""

    steps: int
    planned_steps: int
    examples: int
    tokens_per_second: float
    losses: list[float]
    lines: list[int]
    too_long: dict[int, int]

    @property
    def complete(self) -> bool:
        return self.steps >= self.planned_steps


class TrainingFolder(Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "training.json", "result.json", "checkpoints", TRAINED)
        self.manifest, self.result, self.checkpoints, self.model = self._files

    def claim(self, manifest: TrainingManifest, fresh: bool, say: Callable[[str], None]) -> TrainingResult | None:
        """Take the folder for this run, or refuse. Return the result of an earlier invocation, if any."""
        if not self.manifest.exists() and (foreign := [path for path in self._files if path.exists()]):
            raise UsageError(f"{foreign[0]} is not from twingym train, which would replace it; choose another --out")
        # With nothing learnt there is nothing to mix up, so a batch that was too large can simply be corrected.
        learnt = self.model.exists() or latest_checkpoint(self.checkpoints)
        if learnt and fresh:
            say(f"warning: the earlier run is now in {self.set_aside()}")
        if fresh or not learnt:
            self.result.unlink(missing_ok=True)
            write_json(self.manifest, manifest)
        else:
            self.require_same_run(_read(self.manifest, TrainingManifest).differences(manifest))
        return _read(self.result, TrainingResult) if self.result.exists() and self.model.exists() else None

    def save_model(self, fitting: FineTuning, trained: TrainingResult, recipe: TrainingSettings) -> None:
        """Save the model so that a crash leaves no half-written one, and no result that describes another."""
        partial = self.checkpoints / TRAINED
        shutil.rmtree(partial, ignore_errors=True)
        fitting.save(partial)
        if recipe.shorten or recipe.calibrate:
            write_json(partial / FILE, LocalJudgeSettings(shorten=recipe.shorten))
        self.result.unlink(missing_ok=True)
        shutil.rmtree(self.model, ignore_errors=True)
        partial.rename(self.model)
        replace(self.result, trained.model_dump_json() + "\n")
        if trained.complete:
            shutil.rmtree(self.checkpoints)


@dataclass(frozen=True)
class Training:
    """Trains the models of a sweep, one for each size. `deadline` is a reading of `monotonic`."""

    pretrained: Pretrained
    data: TrainingData
    recipe: TrainingSettings
    hardware: HardwareSettings
    say: Callable[[str], None]
    deadline: float
    checkpoint_seconds: float
    _interrupted: Event = field(default_factory=Event)

    @property
    def must_stop(self) -> bool:
        return self._interrupted.is_set() or monotonic() >= self.deadline

    def execute(self, folder: TrainingFolder, size: int | None, fresh: bool) -> TrainingResult:
        if Path(self.pretrained.source) == folder.model.resolve():
            raise UsageError(f"{folder.path} holds the model to start from; choose another --out")
        weights = self.pretrained.weights("float32")
        # Before the digest, since it may give the tokenizer a template for tools.
        chat = ToolChat(self.pretrained, self.pretrained.ends(weights)) if self.data.has_tools else None
        if chat:
            chat.require_results_follow_calls()
        manifest = TrainingManifest(
            twingym=__version__,
            started=now(),
            model=self.pretrained.name,
            model_digest=self.pretrained.digest(weights),
            data=str(self.data.path),
            data_digest=self.data.digest,
            size=size,
            recipe=self.recipe,
        )
        with folder.locked():
            # An earlier run is set aside only once the examples have been accepted.
            earlier = None if fresh else folder.claim(manifest, False, self.say)
            if earlier and earlier.complete:
                return earlier
            selection = self.data.select(self.pretrained, self.recipe, size, chat)
            if fresh:
                folder.claim(manifest, True, self.say)
            if selection.warning:
                self.say(f"warning: {selection.warning}")
            examples = selection.examples
            fitting = FineTuning(self.pretrained, weights, examples, self.recipe, self.hardware, folder.checkpoints)
            tokens = sum(len(item.tokens) for item in examples)
            latest = latest_checkpoint(folder.checkpoints)
            resumed = f", resuming from {latest.name}" if latest else ""
            self.say(f"{folder.path}: {len(examples)} examples, {tokens} tokens, {fitting.steps} steps{resumed}")
            with self._saving_on_interrupt():
                speed = fitting.run(self.say, lambda: self.must_stop, self.checkpoint_seconds)
                trained = TrainingResult(
                    steps=fitting.trainer.state.global_step,
                    planned_steps=fitting.steps,
                    examples=len(examples),
                    tokens_per_second=speed,
                    losses=fitting.losses,
                    lines=[item.line for item in examples],
                    too_long=selection.too_long,
                )
                folder.save_model(fitting, trained, self.recipe)
            return trained

    def set_threshold(self, folder: TrainingFolder) -> LocalJudgeSettings | None:
        """Calibrate the saved model, unless it has its threshold or Ctrl-C was pressed. Return its settings."""
        with folder.locked():
            settings = read_settings(folder.model)
            if settings is None or settings.calibration or not self.recipe.calibrate or self._interrupted.is_set():
                return settings
            examples = self.data.for_calibration(self.recipe)
            self.say(f"{folder.path}: setting the threshold on {len(examples)} examples")
            calibration = asyncio.run(calibrate(folder.model.resolve(), settings, examples))
            settings = settings.model_copy(update={"calibration": calibration})
            write_json(folder.model / FILE, settings)
            return settings

    @contextmanager
    def _saving_on_interrupt(self) -> Generator[None]:
        def stop(*_: Any) -> None:
            if self._interrupted.is_set():
                raise KeyboardInterrupt
            self._interrupted.set()
            with suppress(RuntimeError):  # the signal came while another line was being printed
                self.say("Stopping after this step, to save it. Press Ctrl-C again to stop at once.")

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _read(path: Path, kind: type[T]) -> T:
    try:
        return kind.model_validate_json(read_text(path, "file"))
    except ValidationError as error:
        raise UsageError(f"{path} is damaged ({problem(error)}); choose another --out, or pass --fresh") from None
