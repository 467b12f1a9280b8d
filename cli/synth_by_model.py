"""`twingym synth --method planned` and `--method direct`"""

import sys
from pathlib import Path

from ..agents.event_loop import run_to_end
from ..agents.models.model import Model
from ..harness.files import NO_ROOM
from ..harness.progress import watching
from ..judges.synthesis.folder import FILES
from ..judges.synthesis.model_answers import AnswerStatus
from ..judges.synthesis.model_folder import ModelSynthFolder, SynthMethod
from ..judges.synthesis.model_run import ModelSynthesis
from .convert import complain
from .status import Status, incomplete


def synth_by_model(
    model: Model, method: SynthMethod, out: Path, pairs: int, seed: int, concurrency: int, fresh: bool, preflight: bool
) -> Status:
    folder = ModelSynthFolder(out)
    try:
        with watching(model.name, counted="scenarios", one="a request") as watcher:
            run = ModelSynthesis(model, method, seed, pairs, folder, watcher)
            outcome = run_to_end(run.execute(concurrency, fresh, preflight))
    except KeyboardInterrupt:
        return incomplete(out)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        complain(f"cannot write to {out}: {error.strerror}")
        return incomplete(out)

    summary = outcome.summary
    for name in FILES:
        print(f"{out / name}: {outcome.lines[name]:,} model-labelled examples")
    for title, counts in (("Plans", summary.plans), ("Sessions", summary.sessions)):
        if found := [f"{count:,} {status.replace('_', ' ')}" for status, count in counts.items() if count]:
            print(f"{title}: {', '.join(found)}")
    print(f"Cost: {summary.cost}", flush=True)
    if outcome.unanswered:
        return incomplete(out)
    accepted = summary.sessions[AnswerStatus.ACCEPTED]
    if accepted < pairs:
        level = "warning: most answers were" if accepted else "error: every answer was"
        print(f"{level} unusable; {out / folder.summary.name} says why", file=sys.stderr)
    return Status.DONE if accepted else Status.FAILED
