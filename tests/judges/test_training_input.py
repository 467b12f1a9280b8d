"""What training checks before it needs torch. The rest is in tests/extras."""

import json
import sys

import pytest

from twingym.agents.models.local_model import LocalModel
from twingym.cli.train import train
from twingym.errors import UsageError
from twingym.judges.training.examples import TrainingData
from twingym.judges.training.recipe import read_recipe

USER, ANSWER = {"role": "user", "content": "log"}, {"role": "assistant", "content": "[]"}
GOOD = json.dumps({"messages": [USER, ANSWER]})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{}", "the field messages is missing"),
        (json.dumps({"messages": [USER, {"role": "assistant"}]}), "the field messages.1.content is missing"),
        (json.dumps({"messages": [USER, USER]}), "messages must be a prompt and then the answer"),
        (json.dumps({"messages": [USER, ANSWER | {"content": " "}]}), "the answer is blank"),
        (json.dumps({"messages": [USER, ANSWER | {"tool_calls": [{}]}]}), "a conversation with tool calls needs"),
        (GOOD[:-5], "Invalid JSON"),
    ],
)
def test_a_bad_line_is_named(line, cause, tmp_path):
    (tmp_path / "train.jsonl").write_text(f"{GOOD}\n\n{line}")
    with pytest.raises(UsageError, match=f"train.jsonl:3: {cause}"):
        train(tmp_path, "any", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"sizes": "1,2"}, "asks for 2 examples, and the data has 1"),
        ({"sizes": "0"}, "whole numbers above 0"),
        ({"learning_rate": float("nan")}, "bad --learning-rate"),
        ({"micro_batch": 3}, "does not divide --batch 8"),
        ({"preset": "papre"}, "did you mean 'paper'"),
        ({"preset": "paper", "rank": 4}, "--rank is a setting of --method lora"),
        ({"model": "./nowhere"}, "is no folder"),
    ],
)
def test_a_bad_flag_is_named(flags, cause, tmp_path):
    (tmp_path / "train.jsonl").write_text(GOOD)
    with pytest.raises(UsageError, match=cause):
        train(tmp_path, **{"model": "any", "out": tmp_path / "out"} | flags)


def test_a_file_from_windows_reads_and_utf_16_is_refused(tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_bytes(f"{GOOD}\r\n{GOOD}\r\n".encode("utf-8-sig"))
    assert len(TrainingData(path)) == 2
    path.write_bytes(GOOD.encode("utf-16"))
    with pytest.raises(UsageError, match=":1 is not UTF-8"):
        TrainingData(path)


def test_a_sweep_is_refused_if_its_steps_cannot_reach_a_size(tmp_path):
    (tmp_path / "train.jsonl").write_text(f"{GOOD}\n" * 6)
    with pytest.raises(UsageError, match="draws only 4 examples, so size-6 would not"):
        train(tmp_path, "any", tmp_path / "out", sizes="4,6", steps=2, batch=2)


def test_flags_override_the_paper():
    paper = read_recipe("paper", epochs=None)
    assert (paper.method, paper.learning_rate, paper.context, paper.steps_for(40_000)) == ("full", 1e-5, 32_768, 2500)
    assert read_recipe("paper", method="lora", steps=3) == paper.model_copy(update={"method": "lora", "steps": 3})


def test_the_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r"needs torch.*pip install '\.\[train\]'"):
        LocalModel("any")
