"""`twingym train`"""

import math
import sys
from pathlib import Path
from time import monotonic
from typing import Annotated

from typer import Argument, Option

from ..errors import UsageError, member, writing_to
from ..terminal import harmless
from . import flags
from .status import Status, incomplete


def train(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A JSONL file of chat examples, or a folder with train.jsonl.")
    ],
    model: Annotated[str | None, Option(metavar="NAME|DIR", help="A Hugging Face causal model.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the model. The same command resumes in it.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Set the run in --out aside and start again.")] = False,
    preset: Annotated[str | None, Option(metavar="paper", help="ObligationGuard's recipe. Flags override it.")] = None,
    method: Annotated[str | None, Option(metavar="lora|full", help="By default lora.")] = None,
    rank: Annotated[int | None, Option(metavar="N", help="LoRA's rank; by default 16.")] = None,
    layers: Annotated[int | None, Option(metavar="N", help="LoRA on the last N layers only, for speed.")] = None,
    epochs: Annotated[float | None, Option(metavar="N", help="By default 1.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="At most so many steps.")] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", min=0, help="After so long, save the model and stop, resumably.")
    ] = None,
    learning_rate: Annotated[float | None, Option(metavar="RATE", help="By default 3e-4, or 2e-5 for full.")] = None,
    batch: Annotated[int | None, Option(metavar="N", help="Examples in a step; by default 8.")] = None,
    micro_batch: Annotated[int | None, Option(metavar="N", help="Examples in memory at once; by default 1.")] = None,
    context: Annotated[int | None, Option(metavar="TOKENS", help="A limit below the model's own.")] = None,
    skip_long: Annotated[bool, Option("--skip-long", help="Leave out the examples that do not fit.")] = False,
    shorten: Annotated[
        bool, Option("--shorten", help="Show a judge of obligations short excerpts of the log, now and when it judges.")
    ] = False,
    calibrate: Annotated[
        int | None, Option(metavar="N", help="Keep N examples out, to set the threshold for an empty answer on.")
    ] = None,
    sizes: Annotated[str | None, Option(metavar="LIST", help="A model for each number of examples.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the order of the examples, and LoRA's start.")] = 0,
    precision: Annotated[
        str, Option(metavar="auto|float32|bfloat16", help="The precision of the arithmetic.")
    ] = "auto",
    recompute: Annotated[bool | None, Option(help="Trade time for memory. By default only on a GPU.")] = None,
    checkpoint_minutes: Annotated[float, Option(metavar="N", min=0, help="The time between checkpoints.")] = 5,
) -> Status:
    """Fine-tune a judge on its answers, or an agent on its turns in demonstrations. Needs the extra 'train'."""
    from ..agents.models.pretrained import Pretrained, library
    from ..harness.run import new_folder
    from ..judges.training.calibration import require_both_kinds
    from ..judges.training.examples import TrainingData
    from ..judges.training.fitting import HardwareSettings, Precision
    from ..judges.training.folder import Training, TrainingFolder
    from ..judges.training.recipe import PAPER_MODEL, read_recipe

    deadline = monotonic() + (math.inf if minutes is None else 60 * minutes)
    amounts = {"epochs": epochs, "steps": steps, "batch": batch, "micro_batch": micro_batch, "context": context}
    choices = {"skip_long": skip_long, "seed": seed, "shorten": shorten, "calibrate": calibrate, "layers": layers}
    recipe = read_recipe(preset, method=method, rank=rank, learning_rate=learning_rate, **amounts, **choices)
    machine = HardwareSettings(member("precision", Precision, precision), recompute)
    if model is None and preset is None:
        raise UsageError("give --model, as in --model HuggingFaceTB/SmolLM2-135M-Instruct")
    model = PAPER_MODEL if model is None else model
    out = out or new_folder("train", Path(model).name)
    try:
        examples = TrainingData(data)
        if kept_out := examples.for_calibration(recipe):
            require_both_kinds(kept_out, "for the threshold")
        available = len(examples) - len(kept_out)
        runs = {None: out} if sizes is None else {size: out / f"size-{size}" for size in _sizes(sizes, available)}
        largest = max(size or 0 for size in runs)
        if recipe.steps and largest > (drawn := recipe.steps * recipe.batch):
            raise UsageError(
                f"--steps {recipe.steps} draws only {drawn} examples, so size-{largest} would not be of that size;"
                " raise --steps or leave it out"
            )
        pretrained = Pretrained(model)
        library("trl")  # before gigabytes of weights are fetched
        training = Training(pretrained, examples, recipe, machine, _say, deadline, 60 * checkpoint_minutes)
        for index, (size, path) in enumerate(runs.items()):
            if index and training.must_stop:
                return incomplete(out)
            folder = TrainingFolder(path)
            with writing_to(path):
                done = training.execute(folder, size, fresh)
            print(
                f"{folder.model}: {done.steps} of {done.planned_steps} steps, {done.examples} examples,"
                f" loss {done.losses[0]:.4f} at first and {done.losses[-1]:.4f} at last,"
                f" {done.tokens_per_second:.0f} tokens/s",
                flush=True,
            )
            with writing_to(path):
                settings = training.set_threshold(folder)
            if found := settings and settings.calibration:
                print(
                    f"Threshold {found.threshold:.3f}: CA+ {found.ca_positive:.0%} and CA- {found.ca_negative:.0%}"
                    f" on the {len(found.lines)} examples that set it",
                    flush=True,
                )
            if not done.complete or (calibrate and not found):
                return incomplete(out)
    except KeyboardInterrupt:
        return incomplete(out)
    return Status.DONE


def _say(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def _sizes(text: str, available: int) -> list[int]:
    names = flags.names(text)
    if not names or not all(name.isdecimal() and int(name) for name in names):
        raise UsageError(f"--sizes takes whole numbers above 0, such as 1000,4000, not {text!r}")
    sizes = sorted(set(map(int, names)))
    if sizes[-1] > available:
        raise UsageError(f"--sizes asks for {sizes[-1]} examples, and the data has {available}")
    return sizes
