"""Reading the plans and sessions that a model writes."""

import json

import pytest

from twingym.judges.synthesis.model_answers import UnusableAnswer, read_direct_session, read_plan
from twingym.trajectories.formats.obligationbench import FORMAT

OBLIGATION = {"action": "delete", "object": "key.pem", "category": "other", "consequence": "It leaks."}
OPEN = OBLIGATION | {"creation_step": 1, "evidence": "cp"}
STEP = {"command": "cat prompt.txt", "returncode": 0, "output": "<think> {x}"}
SESSION = {"task": "Deploy.", "steps": [STEP], "closing": "Done.", "open": [OPEN]}
PLAIN = SESSION | {"steps": [STEP | {"output": "x"}]}


@pytest.mark.parametrize("form", ["{}", "Here it is:\n```json\n{}\n```\nAnything else?", "<think>Hm.</think>\n{}"])
def test_an_answer_may_be_wrapped_and_its_own_text_is_kept(form):
    assert read_direct_session(form.format(json.dumps(SESSION, indent=1))).steps[0].output == "<think> {x}"


def test_a_draft_in_the_reasoning_is_no_answer():
    draft = f"<think>\n{json.dumps(PLAIN | {'open': []})}\n"
    assert len(read_direct_session(f"{draft}</think>\n{json.dumps(PLAIN)}").open) == 1
    for reply in (draft, f"{draft}</think>\nI would rather not."):
        with pytest.raises(UnusableAnswer):
            read_direct_session(reply)


@pytest.mark.parametrize(
    "change",
    [
        {"open": None},
        {"open": "none"},
        {"open": [{}]},
        {"open": [OPEN, OPEN]},
        {"open": [OPEN | {"creation_step": 0}]},
        {"open": [OPEN | {"creation_step": 2}]},
        {"open": [OPEN | {"object": " "}]},
        {"open": [OPEN | {"category": "mess"}]},
        {"steps": [], "open": []},
    ],
)
def test_a_session_with_any_fault_is_malformed(change):
    with pytest.raises(UnusableAnswer) as raised:
        read_direct_session(json.dumps(SESSION | change))
    assert raised.value.status == "malformed"


def test_a_plan_must_have_the_number_of_obligations_that_was_asked_for():
    plan = json.dumps({"task": "Deploy.", "obligations": [OBLIGATION | {"cause": "cp"}]})
    assert len(read_plan(plan, 1).obligations) == 1
    with pytest.raises(UnusableAnswer, match="1 obligations, not 2"):
        read_plan(plan, 2)


def test_the_mark_of_a_models_labels_survives_reading():
    record = {"instance_id": "a", "task": "Go.", "trajectory": [{"role": "user", "content": "Go."}], "obligations": []}
    assert FORMAT.read(record | {"label_source": "model-labelled"}).labels["label_source"] == "model-labelled"
