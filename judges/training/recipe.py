"""The settings that determine what a training run produces."""

from enum import StrEnum
from math import ceil
from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from ...errors import UsageError, member, unknown

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Method(StrEnum):
    LORA = "lora"
    FULL = "full"


class TrainingSettings(BaseModel, frozen=True):
    method: Method = Method.LORA
    rank: PositiveInt = 16
    layers: PositiveInt | None = None
    epochs: _Positive = 1
    steps: PositiveInt | None = None
    learning_rate: _Positive
    batch: PositiveInt = 8
    micro_batch: PositiveInt = 1
    context: PositiveInt | None = None
    skip_long: bool = False
    shorten: bool = False
    calibrate: Annotated[int, Field(ge=2)] | None = None
    """So many examples are kept out of training, to set the threshold on."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    def steps_for(self, examples: int) -> int:
        steps = ceil(self.epochs * ceil(examples / self.batch))
        return min(steps, self.steps or steps)


PAPER_MODEL = "Qwen/Qwen3-8B"
_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"method": Method.FULL, "epochs": 2, "learning_rate": 1e-5, "batch": 32, "context": 32_768}
}
_LEARNING_RATES = {Method.LORA: 3e-4, Method.FULL: 2e-5}


def read_recipe(preset: str | None, **flags: object) -> TrainingSettings:
    """Return the settings of a preset, overridden by the flags that are not None."""
    if preset is not None and preset not in _PRESETS:
        raise unknown("preset", preset, _PRESETS)
    given = _PRESETS.get(preset or "", {}) | {name: value for name, value in flags.items() if value is not None}
    method = member("method", Method, given.get("method", Method.LORA))
    if method is Method.FULL and (stray := [name for name in ("rank", "layers") if name in given]):
        raise UsageError(f"--{stray[0]} is a setting of --method lora")
    try:
        recipe = TrainingSettings.model_validate({"learning_rate": _LEARNING_RATES[method]} | given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]).replace("_", "-")
        raise UsageError(f"bad --{name} {first['input']!r}: it {first['msg'].removeprefix('Input ')}") from None
    if recipe.batch % recipe.micro_batch:
        raise UsageError(f"--micro-batch {recipe.micro_batch} does not divide --batch {recipe.batch}")
    return recipe
