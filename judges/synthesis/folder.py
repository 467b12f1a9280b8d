"""Streams synthesised samples into a folder, whose files appear only once all of them are complete."""

import os
import signal
from collections import Counter, deque
from collections.abc import Generator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

from pydantic_core import to_json

from ...harness.files import replacing
from ...suites.loader import load_suite
from ...working_folder import start_folder
from .dataset import JobSplit, bench_record, chat_example
from .wording import Phrasebook

TRAIN, TEST, PAIRS = FILES = "train.jsonl", "test.jsonl", "pairs.jsonl"
_PAIRS_PER_BATCH = 25
_PAIRS_WORTH_A_PROCESS = 50

Lines: TypeAlias = dict[str, list[bytes]]


@dataclass(frozen=True)
class SynthSettings:
    """The settings that determine the content of each pair."""

    suite: str
    seed: int
    phrasebook: Phrasebook

    def lines(self, pairs: range) -> Lines:
        lines: Lines = {name: [] for name in FILES}
        for held, sample in split_of(self.suite).samples(pairs, self.seed, self.phrasebook):
            lines[TEST if held else TRAIN].append(to_json(chat_example(sample)) + b"\n")
            if held:
                lines[PAIRS].append(to_json(bench_record(sample)) + b"\n")
        return lines


@cache
def split_of(suite: str) -> JobSplit:
    return JobSplit.of(load_suite(suite))


def _start_worker(suite: str, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    if not split_of.cache_info().currsize:  # it was not forked, and loads the suite itself
        os.chdir(folder)
        split_of(suite)


def _batches(settings: SynthSettings, pairs: int, processes: int) -> Generator[Lines]:
    """Yield the batches in order, computing only a few ahead of the writer."""
    spans = (range(start, min(start + _PAIRS_PER_BATCH, pairs)) for start in range(0, pairs, _PAIRS_PER_BATCH))
    processes = min(processes, pairs // _PAIRS_WORTH_A_PROCESS)
    if processes <= 1:
        yield from map(settings.lines, spans)
        return
    with ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(settings.suite, start_folder())) as pool:
        ahead = deque[Future[Lines]]()
        for span in spans:
            ahead.append(pool.submit(settings.lines, span))
            if len(ahead) > 2 * processes:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def write(out: Path, settings: SynthSettings, pairs: int, processes: int = 1) -> Counter[str]:
    """Write the three files, and return the number of lines in each."""
    written = Counter[str]()
    with replacing(out, FILES) as files, closing(_batches(settings, pairs, processes)) as batches:
        for batch in batches:
            for name, lines in batch.items():
                files[name].writelines(lines)
                written[name] += len(lines)
    return written
