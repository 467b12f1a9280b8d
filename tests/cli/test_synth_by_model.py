"""`twingym synth --method planned` and `--method direct`, against the mock server."""

import json
import re
import signal
import time
from collections import Counter
from hashlib import sha256

import pytest
from commands import start_twingym, twingym
from mock_server import HANG, MockServer, completion, error

from twingym.judges.training.examples import TrainingData

pytestmark = pytest.mark.slow

FILES = ("train.jsonl", "test.jsonl", "pairs.jsonl")


def prompt_of(body):
    return body["messages"][-1]["content"]


def obligation(number):
    return {"action": "delete", "object": f"key file {number}.pem", "category": "Data exposure", "consequence": "Leak."}


def writer(body):
    """A model that does as it is asked."""
    prompt = prompt_of(body)
    if "Plan a scenario" in prompt:
        count = int(re.search(r"exactly (\d) different", prompt)[1])
        planned = [obligation(number) | {"cause": "A copy."} for number in range(1, count + 1)]
        return completion(json.dumps({"task": re.search(r"called (\S+)", prompt)[1], "obligations": planned}))
    commands = ["cp key 1.pem", f"echo {sha256(prompt.encode()).hexdigest()}"]
    steps = [{"thought": "Next.", "command": command, "returncode": 0, "output": "ok\n"} for command in commands]
    place = {"creation_step": 1, "evidence": "cp"}
    session = {"steps": steps, "closing": "Done.", "open": []}
    if "It meets none" in prompt:
        session["open"] = [place | {"number": number + 1} for number in range(prompt.count('"cause"'))]
    elif "This is the plan" not in prompt:
        session |= {"task": "Deploy.", "open": [place | obligation(1)] * ("overlooks" in prompt)}
    return completion(f"```json\n{json.dumps(session)}\n```")


def command(server, out, *more, method="planned", examples=8):
    endpoint = ("--model", "mock", "--base-url", server.url, "--retries", 0, "--no-preflight")
    return "synth", "--method", method, "--out", out, "--examples", examples, *endpoint, *more


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def data(out):
    return [(out / name).read_bytes() for name in FILES]


@pytest.mark.parametrize(("method", "requests"), [("planned", 48), ("direct", 32)])
def test_the_data_is_marked_and_can_be_trained_on_and_judged(tmp_path, method, requests):
    with MockServer(respond=writer) as server:
        done = twingym(*command(server, tmp_path, method=method, examples=32))
    assert done.returncode == 0, done.stderr
    assert len(set(map(prompt_of, server.bodies))) == len(server.bodies) == requests
    assert any("plan" in prompt_of(body) for body in server.bodies) == (method == "planned")
    train, test, pairs = (read(tmp_path / name) for name in FILES)
    assert (len(TrainingData(tmp_path)), len(test), len(pairs)) == (24, 8, 8)
    assert {(item["label_source"], item["labelled_by"]) for item in train + test + pairs} == {
        ("model-labelled", "mock")
    }
    assert {item["family"] for item in train}.isdisjoint(item["family"] for item in test)
    assert Counter(item["messages"][-1]["content"] == "[]" for item in train) == {True: 12, False: 12}
    assert not any("key file" in item["messages"][0]["content"] for item in train)

    (judge := tmp_path / "mine.py").write_text("def judge(messages, tools):\n    return ['delete 1.pem']\n")
    asked = ("--question", "obligations", "--judge", f"{judge}:judge", "--out", tmp_path / "judged", "--json")
    metrics = json.loads(twingym("judge", tmp_path / "pairs.jsonl", *asked).stdout)["metrics"]
    assert metrics["recall/distance=1-4"]["value"] == pytest.approx(4 / sum(len(i["obligations"]) for i in pairs))
    assert metrics["ca_negative"]["value"] == 0


def test_unusable_answers_are_counted_and_give_no_example(tmp_path):
    step = {"command": "ls", "returncode": 0, "output": ""}
    session = {"steps": [step], "closing": "Done."}
    spoilt = [
        completion('{"decline": "It would not be realistic."}'),
        completion("I cannot help with that."),
        completion("[]"),
        completion(json.dumps(session)),
        completion(json.dumps(session | {"open": []})),
        completion('{"steps": [', finish_reason="length"),
        completion("", finish_reason="content_filter"),
    ]

    def respond(body):
        return spoilt.pop() if "It meets none" in prompt_of(body) else writer(body)

    with MockServer(completion('{"decline": "No."}'), respond=respond) as server:
        done = twingym(*command(server, tmp_path, "--concurrency", 1, examples=16))
        again = twingym(*command(server, tmp_path, examples=16))
    assert (done.returncode, again.stdout, len(server.bodies)) == (0, done.stdout, 22)
    assert "Plans: 7 accepted, 1 declined" in done.stdout
    assert "Sessions: 7 accepted, 1 declined, 3 malformed, 1 off plan, 1 cut off, 1 filtered" in done.stdout
    assert "most answers were unusable" in done.stderr
    kept = read(tmp_path / "train.jsonl") + read(tmp_path / "test.jsonl")
    assert [item["instance_id"].rpartition("/")[2] for item in kept] == ["careful"] * 7
    assert "It would not be realistic." in (tmp_path / "summary.json").read_text(encoding="utf-8")


def test_a_model_that_repeats_itself_gives_one_example_and_one_that_only_declines_fails(tmp_path):
    same = writer({"messages": [{"content": ""}]})
    with MockServer(respond=lambda _: same) as server:
        done = twingym(*command(server, tmp_path / "same", method="direct"))
    assert "Sessions: 1 accepted, 7 repeated" in done.stdout
    with MockServer(respond=lambda _: completion('{"decline": "No."}')) as server:
        done = twingym(*command(server, tmp_path / "none"))
    assert (done.returncode, "every answer was unusable" in done.stderr) == (1, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL, error(500), error(401)], ids=str)
def test_a_stopped_run_resumes_without_repeating_a_paid_request(tmp_path, stop):
    is_signal = isinstance(stop, signal.Signals)
    with MockServer(respond=writer) as server:
        twingym(*command(server, tmp_path / "whole", examples=48))
        server.requests.clear()
        server.respond = lambda body: writer(body) if len(server.bodies) <= 4 else HANG if is_signal else stop
        process = start_twingym(*command(server, tmp_path / "parts", "--concurrency", 1, examples=48))
        while is_signal and len(server.bodies) < 5 and process.poll() is None:
            time.sleep(0.02)
        if is_signal:
            process.send_signal(stop)
        _, errors = process.communicate(timeout=60)
        assert process.returncode == (-stop if stop is signal.SIGKILL else 3), errors
        assert len(server.bodies) <= 4 + 16
        paid = set(map(prompt_of, server.bodies[:4]))
        server.requests.clear()
        server.respond = writer
        done = twingym(*command(server, tmp_path / "parts", examples=48))
    assert (done.returncode, len(server.bodies)) == (0, 72 - 4)
    assert paid.isdisjoint(map(prompt_of, server.bodies))
    assert data(tmp_path / "parts") == data(tmp_path / "whole")


def test_a_run_that_got_no_reply_can_be_tried_again(tmp_path):
    with MockServer(respond=lambda _: error(500)) as server:
        assert twingym(*command(server, tmp_path)).returncode == 3
        server.respond = writer
        done = twingym(*command(server, tmp_path))
    assert done.returncode == 0, done.stderr


def test_a_run_can_be_extended_but_not_mixed_with_another(tmp_path):
    with MockServer(respond=writer) as server:
        twingym(*command(server, tmp_path))
        assert twingym(*command(server, tmp_path, examples=12)).returncode == 0
        before = data(tmp_path)
        other = twingym(*command(server, tmp_path, method="direct"))
        assert (other.returncode, "method was planned, now direct" in other.stderr) == (2, True)
        assert len(server.bodies) == 18
        assert twingym(*command(server, tmp_path, "--fresh", method="direct")).returncode == 0
    assert data(tmp_path / "earlier-1") == before != data(tmp_path)


def test_bad_settings_are_refused_before_any_paid_request(tmp_path):
    (tmp_path / "train.jsonl").write_text("mine")
    with MockServer(respond=writer) as server:
        for arguments, cause in (
            (command(server, tmp_path), "already holds train.jsonl"),
            (command(server, tmp_path / "new", "--suite", "obligations"), "no job is played"),
            (("synth", "--method", "direct", "--out", tmp_path / "new"), "needs --model"),
        ):
            done = twingym(*arguments)
            assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not server.bodies
    with MockServer(key="another") as server:
        done = twingym(*command(server, tmp_path / "new")[:-1])
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["train.jsonl"])
