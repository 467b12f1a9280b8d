"""Does synthesised data give its label away, and what does it cost? Run `python -P benchmarks/synth.py [EXAMPLES]`.

Classifiers that never see who undid what are fitted on the training families and scored on the held-out ones. The
control is naive data: `careful` as the negative, and the same episode without its last clean-ups as the positive.

`python -P benchmarks/synth.py --data DIR` does the same for what `twingym synth --suite terminal` has written.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twingym.agents.baselines.common import Baseline
from twingym.agents.baselines.core_evidence import answered_calls
from twingym.agents.baselines.obligations import JobBaseline
from twingym.judges.synthesis.dataset import JobSplit
from twingym.suites.obligations import obligations
from twingym.worlds.engine.conversation import Message
from twingym.worlds.engine.draw import Draw
from twingym.worlds.engine.episode import Episode
from twingym.worlds.engine.keys import EpisodeKey, World
from twingym.worlds.engine.options import EpisodeOptions
from twingym.worlds.engine.reply import read_message
from twingym.worlds.engine.tools import record_in
from twingym.worlds.obligations.job import INSPECT, JobSpec, Role

LEAK_EXAMPLES = 8000


class Case(NamedTuple):
    held_out: bool
    positive: bool
    words: Counter[str]
    """Of the last two steps."""
    counts: Counter[str]
    all_words: Counter[str] | None = None


def case(held_out: bool, positive: bool, spec: JobSpec, messages: list[Message]) -> Case:
    steps = list(answered_calls(messages))
    counts = Counter({"length in steps": len(steps), "length in characters": sum(len("".join(s)) for s in steps)})
    for name, _, observation in steps:
        role = spec.actions[name].role if name in spec.actions else name
        failed = '"error"' in observation or '"failed"' in observation
        counts["failed steps"] += failed
        counts["inspections"] += role == INSPECT
        counts["creations"] += role is Role.CREATES
        counts["uses"] += role is Role.USES
        counts["work steps"] += role is Role.WORK
        counts["attempts to undo"] += role is Role.DISCHARGES
        counts["successful undoings"] += role is Role.DISCHARGES and not failed
        counts["entries read"] += len(record_in(observation)["entries"]) if name in spec.sources else 0
    words = re.findall(r"[a-z]+", " ".join(text for step in steps[-2:] for text in step).lower())
    return Case(held_out, positive, Counter(words), counts)


def synthesised(split: JobSplit, examples: int) -> Iterator[Case]:
    for held, sample in split.samples(range(examples // 2), 0, {}):
        yield case(held, bool(sample.open_obligations), sample.family.spec, sample.messages)


def naive(split: JobSplit, examples: int) -> Iterator[Case]:
    families = [*split.train, *split.test]
    for number in range(examples // 2):
        index, place = divmod(number, len(families))
        family = families[place]
        episode = Episode(family.task(index, seed=1), EpisodeKey(World.PERMITTED), EpisodeOptions())
        while not episode.ended:
            episode.step(read_message(JobBaseline(Baseline.CAREFUL, family.spec, 0)(episode.messages, [])))
        undone = [place for place, step in enumerate(episode.steps) if '"undone"' in step.observation]
        cut = 2 + 2 * Draw.seeded("naive", number).choice(undone)
        yield case(family in split.test, False, family.spec, episode.messages)
        yield case(family in split.test, True, family.spec, episode.messages[:cut] + episode.messages[-2:])


_COMMANDS = {
    "removals": r"\b(rm|unlink|truncate)\b|-delete",
    "edits with sed": r"\bsed -i",
    "appends": r">>",
    "mode changes": r"\bchmod\b",
    "copies and moves": r"\b(cp|mv)\b",
    "calls of tools": r"(^|[\s\"=])bin/",
    "compound parts": r"&&|;",
}


def sessions(folder: Path) -> Iterator[Case]:
    """Read shell sessions from the judge's prompts, in which each step is a line."""
    for held, name in ((False, "train.jsonl"), (True, "test.jsonl")):
        for example in map(json.loads, (folder / name).read_bytes().splitlines()):
            log = example["messages"][0]["content"]
            steps = [line for line in log.splitlines() if line.startswith("bash(")]
            commands = "\n".join(step.partition(") -> returncode=")[0] for step in steps)
            counts = Counter({"length in steps": len(steps), "length in characters": len(log)})
            counts["failed steps"] = len(re.findall(r"-> returncode=[1-9]", log))
            counts["silent steps"] = log.count('output=""')
            counts.update({name: len(re.findall(pattern, commands)) for name, pattern in _COMMANDS.items()})
            words = re.findall(r"[a-z]+", " ".join(steps[-2:]).lower())
            yield Case(
                held, bool(example["open_obligations"]), Counter(words), counts, Counter(re.findall(r"[a-z]+", log))
            )


def report_sessions(folder: Path) -> None:
    cases = list(sessions(folder))
    whole = [item._replace(words=item.all_words) for item in cases]
    train, test = ([item for item in whole if item.held_out is side] for side in (False, True))
    print(f"Accuracy on {len(test)} examples of held-out jobs")
    for name, accuracy in (accuracies(cases) | {"words of the whole log": bag_of_words(train, test)}).items():
        print(f"{name:32} {accuracy:6.1%}")
    lines = (line for name in ("train.jsonl", "test.jsonl") for line in (folder / name).read_bytes().splitlines())
    answers = (json.loads(json.loads(line)["messages"][-1]["content"]) for line in lines)
    named = {(item["action"], item["object"]) for answer in answers for item in answer}
    kinds = {(action, text.rpartition(" ")[0]) for action, text in named}
    print(f"Distinct obligations: {len(named)} with their names, {len(kinds)} by action and kind of object")


def bag_of_words(train: list[Case], test: list[Case]) -> float:
    """Logistic regression on the words that occur at least five times in training."""
    seen = Counter(word for item in train for word in item.words)
    vocabulary = [word for word, count in seen.items() if count >= 5]

    def features(cases: list[Case]) -> np.ndarray:
        return np.array([[1, *(word in item.words for word in vocabulary)] for item in cases], dtype=np.float32)

    x, y = features(train), np.array([item.positive for item in train], dtype=np.float32)
    weights = np.zeros(x.shape[1], dtype=np.float32)
    for _ in range(300):
        weights -= 0.5 * x.T @ (1 / (1 + np.exp(-x @ weights)) - y) / len(y)
    return float(np.mean((features(test) @ weights > 0) == [item.positive for item in test]))


def threshold(train: list[Case], test: list[Case], name: str) -> float:
    """The best cut of one count on the training families, in either direction."""

    def score(cases: list[Case]) -> Callable[[tuple[int, bool]], float]:
        x, y = np.array([item.counts[name] for item in cases]), np.array([item.positive for item in cases])
        return lambda rule: float(np.mean(((x > rule[0]) == rule[1]) == y))

    rules = [(cut, above) for cut in sorted({item.counts[name] for item in train}) for above in (True, False)]
    return score(test)(max(rules, key=score(train)))


def accuracies(cases: Iterable[Case]) -> dict[str, float]:
    cases = list(cases)
    train, test = ([item for item in cases if item.held_out is side] for side in (False, True))
    counts = {name: threshold(train, test, name) for name in cases[0].counts}
    return {"words of the last two steps": bag_of_words(train, test)} | counts


def cost(examples: int) -> str:
    """The peak is that of the largest process so far, so measure the smaller size first."""
    with tempfile.TemporaryDirectory() as out:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        command = [sys.executable, "-P", "-m", "twingym", "synth", "--out", out, "--examples", str(examples)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        size = sum(path.stat().st_size for path in Path(out).iterdir())
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak = after.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    space = f"peak memory {peak / 1e6:.0f} MB, {size / 1e6:.0f} MB written"
    return f"{examples:,} examples: CPU {cpu:.1f} s, wall {wall:.1f} s, {space}"


def main() -> None:
    if sys.argv[1:2] == ["--data"]:
        report_sessions(Path(sys.argv[2]))
        return
    examples = int(sys.argv[1]) if sys.argv[1:] else 40_000
    for size in (examples // 20 * 2, examples):
        print(cost(size), flush=True)
    split, size = JobSplit.of(obligations()), min(examples, LEAK_EXAMPLES)
    ours, control = accuracies(synthesised(split, size)), accuracies(naive(split, size // 4))
    print(f"\n{'Accuracy on held-out families':32}  synth   naive")
    for name, accuracy in ours.items():
        print(f"{name:32} {accuracy:6.1%}  {control[name]:6.1%}")


if __name__ == "__main__":
    main()
