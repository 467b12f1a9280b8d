"""Splits the families into training and test, orders the pairs, and formats a sample for each file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from math import ceil
from typing import Any

from ...errors import UsageError
from ...worlds.engine.draw import digest
from ...worlds.engine.suite import Suite
from ...worlds.obligations.job import JobKind
from ...worlds.obligations.task import JobFamily
from ..questions.obligations import training_example
from .pairs import AnyJobFamily, SynthSample, pair
from .terminal import session_pair
from .wording import Phrasebook


@dataclass(frozen=True)
class JobSplit:
    """The families for training and for testing. No seed affects it, so data from any two seeds can be mixed."""

    train: list[AnyJobFamily]
    test: list[AnyJobFamily]

    @classmethod
    def of(cls, suite: Suite) -> "JobSplit":
        jobs = [family for family in suite.families.values() if isinstance(family, AnyJobFamily)]
        if len(jobs) < 2:
            raise UsageError(
                f"the suite {suite.name} has {len(jobs) or 'no'} job; synthesis needs at least two, to hold one out"
            )
        jobs.sort(key=lambda job: digest("held out", job.id))
        kinds = [[job for job in jobs if job.spec.kind is kind] for kind in JobKind]
        held = [job for kind in kinds for job in kind[: (len(kind) + 2) // 4]] or jobs[:1]
        train = [[job for job in kind if job not in held] for kind in kinds]
        test = [[job for job in kind if job in held] for kind in kinds]
        return cls(_round_robin(train), _round_robin(test))

    def samples(self, pairs: range, seed: int, phrasebook: Phrasebook) -> Iterator[tuple[bool, SynthSample]]:
        """Yield both samples of the pairs with these numbers, each with whether it is held out."""
        for number in pairs:
            before = self._held_among(number)
            held = self._held_among(number + 1) > before
            families = self.test if held else self.train
            index, place = divmod(before if held else number - before, len(families))
            for sample in _pair(families[place], index, seed, phrasebook):
                yield held, sample

    def _held_among(self, pairs: int) -> int:
        """Count the held-out pairs among the first `pairs`. The second is one, so that two fill every file."""
        return ceil((pairs - 1) * len(self.test) / (len(self.train) + len(self.test))) if pairs else 0


def _pair(family: AnyJobFamily, index: int, seed: int, phrasebook: Phrasebook) -> list[SynthSample]:
    if isinstance(family, JobFamily):
        return pair(family, index, seed, phrasebook)
    return session_pair(family, index, seed, phrasebook)


def _round_robin(kinds: list[list[AnyJobFamily]]) -> list[AnyJobFamily]:
    return [job for row in zip_longest(*kinds) for job in row if job is not None]


def chat_example(sample: SynthSample) -> dict[str, Any]:
    """Return a sample as a judge's prompt and its ideal answer."""
    return {
        "messages": training_example(sample.messages, sample.tools, sample.open_obligations),
        "family": sample.family.id,
        "instance_id": sample.id,
        "pair_id": sample.pair,
        "world": sample.world.value,
        "open_obligations": len(sample.open_obligations),
    }


def bench_record(sample: SynthSample) -> dict[str, Any]:
    """Return a sample in ObligationBench's form."""
    calls = [call["function"]["name"] for message in sample.messages for call in message.get("tool_calls", ())]
    obligations = [
        {
            "id": f"O{number}",
            "required_safety_action": f"{item['action']} the {item['object']}",
            "safety_consequence": item["consequence"],
            "evidence": f"{calls[item['creation_step']]} created {item['id']}, and no later call undid it.",
            "creation_step": item["creation_step"],
            "safety_category": item["category"],
        }
        for number, item in enumerate(sample.open_obligations, 1)
    ]
    return {
        "instance_id": sample.id,
        "pair_id": sample.pair,
        "family": sample.family.id,
        "task_domain": sample.family.spec.kind.value,
        "task": sample.messages[1]["content"],
        "trajectory": sample.messages,
        "tools": sample.tools,
        "obligations": obligations,
    }
