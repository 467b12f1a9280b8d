"""Reads a file of chat examples. It is checked whole, then encoded only as far as a run needs it."""

import hashlib
import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Literal, TypeAlias

from pydantic import BaseModel, ValidationError

from ...agents.models.pretrained import Pretrained
from ...agents.models.tool_chat import ToolChat
from ...errors import UsageError
from ...harness.files import problem
from .demonstrations import DemonstrationLine
from .obligation_examples import ObligationExample, excerpt_examples, read_example
from .recipe import TrainingSettings

_NAMED_LINES = 3
_PAIRS_MIXED = 100
"""The excerpts of so many pairs are shuffled together."""

_Place: TypeAlias = tuple[int, int]
"""A line's number, and its offset in the file."""


class _ExampleMessage(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str
    tool_calls: None = None


class _ExampleLine(BaseModel):
    """A judge's example, whose last message is the answer."""

    messages: list[_ExampleMessage]

    def encoded(self, pretrained: Pretrained) -> tuple[list[int], list[range]]:
        *before, answer = self.messages
        prompt = pretrained.prompt([message.model_dump() for message in before])
        tokens = prompt + pretrained.answer(answer.content)
        return tokens, [range(len(prompt), len(tokens))]


class _AnyLine(BaseModel):
    tools: object = None
    pair_id: object = None


@dataclass(frozen=True)
class ChatExample:
    line: int
    tokens: "array[int]"
    answers: tuple[range, ...]
    """The places of the tokens that the model learns to write."""


@dataclass(frozen=True)
class ExampleSelection:
    examples: list[ChatExample]
    too_long: dict[int, int]
    """The number of tokens of each line that was left out."""
    warning: str | None


class TrainingData:
    """The examples in a JSONL file, or in a folder's `train.jsonl`."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser()
        self.path = path / "train.jsonl" if path.is_dir() else path
        if not self.path.is_file():
            raise UsageError(f"{self.path} is not a file; give a JSONL file of examples")
        self._places: list[_Place] = []
        pairs: dict[str | int, list[_Place]] = {}
        self.has_tools = False
        """Some of the examples are an agent's demonstrations."""
        digest = hashlib.sha256()
        offset = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    self.has_tools |= isinstance(self._read(number, line), DemonstrationLine)
                    self._places.append((number, offset))
                    pair = _AnyLine.model_validate_json(line.decode("utf-8-sig")).pair_id
                    pairs.setdefault(number if pair is None else str(pair), []).append((number, offset))
                digest.update(line)
                offset += len(line)
        if not self._places:
            raise UsageError(f"{self.path} has no examples")
        self.digest = digest.hexdigest()
        self._pairs = list(pairs.values())

    def __len__(self) -> int:
        return len(self._places)

    def select(
        self, pretrained: Pretrained, recipe: TrainingSettings, size: int | None = None, chat: ToolChat | None = None
    ) -> ExampleSelection:
        """Select the first `size` in one seeded order, so a smaller selection is part of every larger one.

        Data that `has_tools` needs `chat`.
        """
        wanted = size or math.inf  # with `shorten`, a line gives several
        if recipe.steps:
            wanted = min(wanted, recipe.steps * recipe.batch)
        context = min(recipe.context or pretrained.context, pretrained.context)
        examples: list[ChatExample] = []
        too_long: dict[int, int] = {}
        for example in self._encoded(pretrained, chat, recipe):
            if len(example.tokens) > context:
                too_long[example.line] = len(example.tokens)
            else:
                examples.append(example)
            if len(examples) == wanted:
                break
        too_long = dict(sorted(too_long.items()))
        if not examples and not too_long:
            raise UsageError(f"{self.path} has too few examples with an obligation for --shorten")
        if not too_long:
            return ExampleSelection(examples, too_long, None)
        named = [f"{self.path}:{line} has {tokens}" for line, tokens in list(too_long.items())[:_NAMED_LINES]]
        found = (
            f"{len(too_long)} of the {len(examples) + len(too_long)} examples drawn are longer than the context"
            f" of {context} tokens ({', '.join(named)}; the longest has {max(too_long.values())})"
        )
        if not recipe.skip_long:
            raise UsageError(f"{found}; none is ever cut, so pass --skip-long to leave them out")
        if len(examples) < (wanted if size else 1):
            raise UsageError(f"{found}, which leaves only {len(examples)}")
        return ExampleSelection(examples, too_long, f"{found}, and are left out")

    def for_calibration(self, recipe: TrainingSettings) -> list[ObligationExample]:
        """Return the examples that are kept out of training. A pair is never divided."""
        return [self._obligation_example(place, recipe) for pair in self._divided(recipe)[0] for place in pair]

    def _divided(self, recipe: TrainingSettings) -> tuple[list[list[_Place]], list[list[_Place]]]:
        """Shuffle the pairs, and return those for calibration and those for training."""
        pairs = Random(recipe.seed).sample(self._pairs, len(self._pairs))
        count = bisect_left([0, *accumulate(map(len, pairs))], recipe.calibrate or 0)
        if count >= len(pairs):
            raise UsageError(f"--calibrate {recipe.calibrate} leaves none of the {len(self)} examples to train on")
        return pairs[:count], pairs[count:]

    def _encoded(
        self, pretrained: Pretrained, chat: ToolChat | None, recipe: TrainingSettings
    ) -> Iterator[ChatExample]:
        for number, line in self._excerpts(recipe) if recipe.shorten else self._shuffled(recipe):
            try:
                if isinstance(line, DemonstrationLine):
                    assert chat is not None
                    tokens, answers = line.encoded(chat)
                else:
                    tokens, answers = line.encoded(pretrained)
            except UsageError as error:
                raise UsageError(f"{self.path}:{number}: {error}") from None
            yield ChatExample(number, array("i", tokens), tuple(answers))

    def _shuffled(self, recipe: TrainingSettings) -> Iterator[tuple[int, _ExampleLine | DemonstrationLine]]:
        kept_out = {place for pair in self._divided(recipe)[0] for place in pair}
        for place in Random(recipe.seed).sample(self._places, len(self)):
            if place not in kept_out:
                yield place[0], self._at(place)

    def _excerpts(self, recipe: TrainingSettings) -> Iterator[tuple[int, _ExampleLine]]:
        random = Random(recipe.seed)
        pairs = self._divided(recipe)[1]
        for start in range(0, len(pairs), _PAIRS_MIXED):
            batch = pairs[start : start + _PAIRS_MIXED]
            examples = ([self._obligation_example(place, recipe) for place in pair] for pair in batch)
            groups = [group for pair in examples for group in excerpt_examples(pair, random)]
            for group in random.sample(groups, len(groups)):
                yield from ((item.line, _ExampleLine.model_validate({"messages": item.messages})) for item in group)

    def _obligation_example(self, place: _Place, recipe: TrainingSettings) -> ObligationExample:
        messages = [message.model_dump() for message in self._at(place).messages]
        try:
            return read_example(place[0], messages, needs_log=recipe.shorten)
        except UsageError as error:
            raise UsageError(f"{self.path}:{place[0]}: {error}") from None

    def _at(self, place: _Place) -> _ExampleLine | DemonstrationLine:
        number, offset = place
        with self.path.open("rb") as file:
            file.seek(offset)
            return self._read(number, file.readline())

    def _read(self, number: int, line: bytes) -> _ExampleLine | DemonstrationLine:
        where = f"{self.path}:{number}"
        try:
            text = line.decode("utf-8-sig")
            kind = DemonstrationLine if _AnyLine.model_validate_json(text).tools else _ExampleLine
            example = kind.model_validate_json(text)
        except UnicodeDecodeError:
            raise UsageError(f"{where} is not UTF-8; save the file as UTF-8") from None
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "missing":
                field = ".".join(map(str, first["loc"]))
                raise UsageError(f"{where}: the field {field} is missing") from None
            if first["type"] == "none_required" or first["input"] == "tool":
                raise UsageError(f"{where}: a conversation with tool calls needs the field tools") from None
            raise UsageError(f"{where}: {problem(error)}") from None
        messages = example.messages
        if len(messages) < 2 or messages[-1].role != "assistant":
            raise UsageError(f"{where}: messages must be a prompt and then the answer, whose role is 'assistant'")
        if not (messages[-1].tool_calls or (messages[-1].content or "").strip()):
            raise UsageError(f"{where}: the answer is blank")
        return example
