"""Examples of the question `obligations`, as `--shorten` and `--calibrate` need them."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from ...errors import UsageError
from ...trajectories.json_values import parse_json
from ...untrusted import as_dict, as_list, as_text
from ...worlds.engine.conversation import Message
from ..local.answers import NOTHING, excerpt_messages, home_of, ideal_answer
from ..local.excerpts import Excerpt, excerpts_of
from ..local.names import names_in
from ..local.transcript import has_log

_SHARE_OF_OTHERS = 1 / 3


class ObligationExample(NamedTuple):
    line: int
    prompt: list[Message]
    obligations: list[tuple[str, str]]
    """Each action and object."""


class ExcerptExample(NamedTuple):
    line: int
    excerpt: Excerpt
    answer: str

    @property
    def messages(self) -> list[Message]:
        return [*excerpt_messages(self.excerpt), {"role": "assistant", "content": self.answer}]


def read_example(line: int, messages: list[Message], needs_log: bool) -> ObligationExample:
    *prompt, answer = messages
    value = parse_json(as_text(answer["content"]))
    entries = map(as_dict, as_list(value))
    obligations = [(as_text(item.get("action")).strip(), as_text(item.get("object")).strip()) for item in entries]
    if not isinstance(value, list) or not all(map(all, obligations)):
        raise UsageError("--shorten and --calibrate need answers that are JSON arrays of each action and object")
    if needs_log and not has_log(as_text(prompt[-1]["content"])):
        raise UsageError("--shorten needs the prompt that twingym synth writes")
    return ObligationExample(line, prompt, obligations)


def excerpt_examples(pair: Sequence[ObligationExample], random: Random) -> Iterator[list[ExcerptExample]]:
    """Yield each excerpt that has an obligation, together with those about the same names that have none.

    Most of the other excerpts are easy, so only a sample of them is yielded, each alone.
    """
    distinct = {item.excerpt.text: item for example in pair for item in _labelled(example)}
    empty = [item for item in distinct.values() if item.answer == NOTHING]
    for item in distinct.values():
        if item.answer != NOTHING:
            names = names_in(item.excerpt.spelt_out(item.answer))
            alike = [other for other in empty if other.excerpt.names & names]
            empty = [other for other in empty if other not in alike]
            yield [item, *alike]
    yield from ([item] for item in empty if random.random() < _SHARE_OF_OTHERS)


def _labelled(example: ObligationExample) -> Iterator[ExcerptExample]:
    excerpts = excerpts_of(example.prompt[-1]["content"])
    homes = [(home_of(item[1], excerpts), item) for item in example.obligations]
    for excerpt in excerpts:
        own = [item for home, item in homes if home is excerpt]
        yield ExcerptExample(example.line, excerpt, ideal_answer(excerpt, own))
