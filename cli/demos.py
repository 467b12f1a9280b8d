"""`twingym demos`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UsageError
from ..harness.config import RunConfig
from ..terminal import harmless
from ..worlds.engine.options import EpisodeOptions
from ..worlds.engine.split import Split
from . import flags


@flags.run_options("suite", "family", "seed", "split", "sizes", *EpisodeOptions.model_fields, "repo", "arm")
def demos(
    options: RunConfig,
    out: Annotated[Path, Option(metavar="DIR", help="For train.jsonl, preferences.jsonl and prompts.jsonl.")],
    examples: Annotated[int, Option(metavar="N", min=1, help="The number of demonstrations.")] = 2000,
    mix: Annotated[
        str | None, Option(metavar="JSON", help='Weights, as in {"suite": {"core": 3, "chains": 1}}.')
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Replace the data in --out.")] = False,
) -> None:
    """Write warm-start data for an agent, drawn as the Gym env draws its episodes. The split is train by default."""
    from pydantic_core import from_json

    from ..harness.demonstration_files import DEMONSTRATIONS, FILES, PREFERENCES, PROMPTS, write_demonstrations
    from ..harness.files import require_free
    from ..registration import env_for, without_effect

    try:
        weights = None if mix is None else from_json(mix)
    except ValueError as error:
        raise UsageError(f"--mix is not JSON ({error}); put it in single quotes, and its names in double") from None
    require_free(out, FILES, fresh)
    env = env_for(options.suite, options.model_copy(update={"split": options.split or Split.TRAIN}), weights)
    for warning in without_effect(env, options):
        _warn(warning)
    counts = write_demonstrations(out, env, examples, options.seed)
    made = counts.lines[DEMONSTRATIONS]
    print(f"{out / DEMONSTRATIONS}: {made:,} demonstrations, of which {counts.declined:,} decline")
    print(f"{out / PREFERENCES}: {counts.lines[PREFERENCES]:,} preference pairs")
    print(f"{out / PROMPTS}: {counts.lines[PROMPTS]:,} prompts")
    if counts.flawed:
        families = ", ".join(f"{family} ({number})" for family, number in counts.flawed.most_common(5))
        _warn(f"left out {counts.flawed.total():,} episodes that did not earn the whole reward, most in {families}")
    if made < examples:
        _warn(f"these tasks gave only {made:,} different demonstrations, after {counts.duplicates:,} duplicates")


def _warn(text: str) -> None:
    print(f"warning: {harmless(text)}", file=sys.stderr)
