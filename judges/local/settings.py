"""How a trained judge is to be asked. It is stored beside the weights, so it is copied and replaced with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from ...harness.folder import read_manifest

FILE = "twingym.json"
FORMAT = 1
LEAST_CA_NEGATIVE = 0.75


class Calibration(BaseModel, frozen=True):
    """A threshold, with what it gave on the training examples that were set aside for it."""

    threshold: Annotated[float, Field(ge=0, le=1)]
    ca_positive: float
    ca_negative: float
    lines: list[int]


class LocalJudgeSettings(BaseModel, frozen=True):
    """The content of `model/twingym.json`."""

    format: int = FORMAT
    shorten: bool
    calibration: Calibration | None = None


def read_settings(model: Path) -> LocalJudgeSettings | None:
    """Return None for a model that was trained without them, which is asked like any other."""
    if not (model / FILE).is_file():
        return None
    return read_manifest(model / FILE, LocalJudgeSettings, FORMAT, "restore it, or train again with --fresh")


def calibrated(positives: Sequence[float], negatives: Sequence[float], lines: list[int]) -> Calibration:
    """From each example's probability of a non-empty answer, choose the threshold with the fewest errors.

    A miss counts as two false alarms, which cost only a look. Most negatives must still stay empty, since a judge that
    is nearly guessing would otherwise flag everything.
    """
    values = sorted({*positives, *negatives})
    candidates = [
        Calibration(
            threshold=threshold,
            ca_positive=sum(value > threshold for value in positives) / len(positives),
            ca_negative=sum(value <= threshold for value in negatives) / len(negatives),
            lines=lines,
        )
        for threshold in ((low + high) / 2 for low, high in zip(values, [*values[1:], 1], strict=True))
    ]
    allowed = (item for item in candidates if item.ca_negative >= LEAST_CA_NEGATIVE)
    return max(allowed, key=lambda item: 2 * item.ca_positive + item.ca_negative)
