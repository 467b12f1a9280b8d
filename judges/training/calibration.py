"""Sets a trained judge's threshold, on examples from the training jobs that it has not learnt."""

from collections.abc import Sequence
from pathlib import Path

from ...agents.models.local_model import LocalModel
from ...errors import UsageError
from ..local.judge import LocalJudge
from ..local.settings import Calibration, LocalJudgeSettings, calibrated
from .obligation_examples import ObligationExample


def require_both_kinds(examples: Sequence[ObligationExample], which: str) -> None:
    if len({bool(item.obligations) for item in examples}) < 2:
        raise UsageError(f"the {len(examples)} examples {which} need both empty and other answers; raise --calibrate")


async def calibrate(model: Path, settings: LocalJudgeSettings, examples: Sequence[ObligationExample]) -> Calibration:
    """Ask the saved model as `twingym judge` will. An example that overflows its context is left out."""
    judge = LocalJudge(LocalModel(str(model)), settings)
    weighed = [(item, found) for item in examples if (found := await judge.probability(item.prompt)) is not None]
    require_both_kinds([item for item, _ in weighed], "for the threshold that fit the context")
    return calibrated(
        [probability for item, probability in weighed if item.obligations],
        [probability for item, probability in weighed if not item.obligations],
        [item.line for item, _ in weighed],
    )
