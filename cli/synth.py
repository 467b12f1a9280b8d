"""`twingym synth`"""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import AgentFailure, UsageError, member, without_secrets
from ..harness.config import MODEL, RunConfig
from ..terminal import harmless
from . import flags
from .status import Status


@flags.run_options("model", "base_url", *RunConfig.section(MODEL), "preflight")
def synth(
    options: RunConfig,
    out: Annotated[Path, Option(metavar="DIR", help="For train.jsonl, test.jsonl and pairs.jsonl.")],
    examples: Annotated[int, Option(metavar="N", min=4, help="Training and test together; an even number.")] = 4000,
    method: Annotated[str, Option(metavar="NAME", help="Who writes the trajectories; see above.")] = "scripted",
    suite: Annotated[str | None, Option(metavar="S", help="obligations (default), terminal, or your jobs.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed gives fresh examples.")] = 0,
    fresh: Annotated[bool, Option("--fresh", help="Replace the data in --out.")] = False,
    processes: Annotated[int | None, Option(metavar="N", min=1, help="By default, one a core, up to 8.")] = None,
    concurrency: Annotated[int, Option(metavar="N", min=1, help="Requests to --model at once.")] = 8,
) -> Status:
    """Make training data for a judge of open obligations, and held-out pairs to score it on.

    \b
    Methods:
      scripted  The suite's jobs are played, and its oracle labels them. --model rewords the prose.
      planned   --model plans the obligations, then writes sessions for the plan. Model-labelled.
      direct    --model writes each session and its labels at once. Model-labelled.
    """
    import asyncio

    from ..harness.files import require_free
    from ..harness.participants import load_model
    from ..judges.synthesis.folder import FILES, PAIRS, TEST, TRAIN, SynthSettings, split_of, write
    from ..judges.synthesis.model_folder import SynthMethod
    from ..judges.synthesis.pairs import Mismatch
    from ..judges.synthesis.wording import Reworded, reword
    from .synth_by_model import synth_by_model

    if examples % 2:
        raise UsageError(f"--examples must be even, because they come in pairs (got {examples})")
    endpoint = load_model(options)
    if (chosen := member("method", SynthMethod, method)) is not SynthMethod.SCRIPTED:
        if endpoint is None:
            raise UsageError(f"--method {chosen} needs --model and --base-url")
        if (suite, processes) != (None, None):
            raise UsageError(f"--suite and --processes are for --method scripted; with {chosen}, no job is played")
        return synth_by_model(endpoint, chosen, out, examples // 2, seed, concurrency, fresh, options.preflight)
    suite = "obligations" if suite is None else suite
    split = split_of(suite)
    require_free(out, FILES, fresh)
    try:
        specs = [family.spec for family in (*split.train, *split.test)]
        reworded = asyncio.run(reword(endpoint, specs, concurrency)) if endpoint else Reworded()
        lines = write(
            out,
            SynthSettings(suite, seed, reworded.phrasebook),
            examples // 2,
            processes or min(os.cpu_count() or 1, 8),
        )
    except Mismatch as error:
        return _stop(str(error), Status.FAILED)
    except AgentFailure as error:
        return _stop(without_secrets(str(error)), Status.INCOMPLETE)
    except KeyboardInterrupt:
        return _stop("interrupted", Status.INCOMPLETE)

    for name, families in ((TRAIN, split.train), (TEST, split.test)):
        print(f"{out / name}: {lines[name]:,} examples from {min(len(families), lines[name] // 2)} families")
    print(f"{out / PAIRS}: the test examples as {lines[PAIRS] // 2:,} pairs of trajectories, for twingym judge")
    print(f"Held out: {', '.join(sorted(family.id for family in split.test))}")
    if endpoint:
        print(f"Rewordings: {reworded.asked - reworded.refused} of {reworded.asked} accepted")
    if reworded.refused * 2 > reworded.asked:
        print("warning: most rewordings were refused, so the original texts stand in for them", file=sys.stderr)
    return Status.DONE


def _stop(cause: str, status: Status) -> Status:
    print(f"error: {harmless(cause)}\nNo data was written or replaced.", file=sys.stderr)
    return status
