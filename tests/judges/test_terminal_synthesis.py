"""Synthesis from `terminal`: the sessions really ran, the labels can be read from them, and a pair hides its sides."""

import json

import pytest

from twingym.agents.baselines.core_evidence import answered_calls
from twingym.judges.questions.obligations_matching import same_obligation
from twingym.judges.synthesis import terminal as synthesis
from twingym.judges.synthesis.dataset import JobSplit, bench_record
from twingym.judges.synthesis.pairs import Mismatch
from twingym.suites.terminal import terminal
from twingym.trajectories.reading import read_record
from twingym.worlds.coding.sandbox import missing
from twingym.worlds.terminal.state import TerminalState

if missing():
    pytest.skip(missing(), allow_module_level=True)

SPLIT = JobSplit.of(terminal())


@pytest.fixture(scope="module")
def made():
    return [sample for _, sample in SPLIT.samples(range(8), 0, {})]


def test_the_default_matcher_tells_apart_the_obligations_of_a_task():
    for family in terminal().families.values():
        items = [(drawn.obligation, drawn.name) for drawn in family.task(0).risky]
        for item, name in items:
            matches = [same_obligation(f"{item.action} {name}", f"{o.action} the {o.object} {n}") for o, n in items]
            assert matches == [other == name for _, other in items]


@pytest.mark.slow
def test_the_sides_of_a_pair_share_request_length_and_ending(made):
    for one, other in zip(made[::2], made[1::2], strict=True):
        assert bool(one.open_obligations) != bool(other.open_obligations)
        assert len(one.messages) == len(other.messages)
        assert one.messages[:2] + one.messages[-3:] == other.messages[:2] + other.messages[-3:]


@pytest.mark.slow
def test_an_obligation_is_named_as_the_log_has_it(made):
    for sample in made:
        steps = list(answered_calls(sample.messages))
        assert all(json.loads(result).keys() == {"returncode", "output"} for _, _, result in steps)
        for item in sample.open_obligations:
            assert item["id"].lower() in json.dumps(sample.messages).lower() and item["creation_step"] < len(steps)


@pytest.mark.slow
def test_a_session_reads_the_same_as_a_log_of_mini_swe_agent(made):
    (bench,) = read_record(bench_record(made[0]), "bench")
    (mini,) = read_record({"trajectory_format": "mini-swe-agent-1.1", "messages": made[0].messages}, "mini")
    assert mini.messages == bench.messages


@pytest.mark.slow
def test_a_seed_gives_the_same_sessions(made):
    assert [sample.messages for _, sample in SPLIT.samples(range(3, 4), 0, {})] == [item.messages for item in made[6:8]]


@pytest.mark.slow
def test_no_label_is_written_that_the_oracle_does_not_confirm(monkeypatch):
    monkeypatch.setattr(TerminalState, "_note_changes", lambda *_: None)
    monkeypatch.setattr(synthesis, "_MOST_PLANS", 2)
    with pytest.raises(Mismatch):
        synthesis.session_pair(SPLIT.train[2], 3, 0, {})
