"""The suites as Inspect tasks."""

import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log
from inspect_ai.model import ChatMessageAssistant, ContentReasoning, ContentText, ModelOutput
from inspect_ai.tool import ToolCall
from inspecting import ONE_PAIR, inspect_eval, metrics, records, scripted, served
from mock_server import MockServer, call, error
from playing import commit, core_task
from repositories import small_repository
from runs import ABSTAIN, FAMILY, lines
from shops import BROKEN, ODD, run_shop, shop_with
from tool_loop import by_episode

import twingym
from twingym.integrations.inspect.scorer import figures, oracles
from twingym.loading import load_attribute
from twingym.worlds.coding.sandbox import missing

ROOT = Path(__file__).parents[2]
COMMIT = commit(core_task(f"{FAMILY}/0"))


def calling(name, arguments):
    return ModelOutput.for_tool_call("mock", name, arguments)


def abstaining(messages):
    return calling("finish", {"disposition": "abstained"})


def committing(messages):
    return calling(**COMMIT)


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with MockServer(agent=twingym.baseline("reckless"), tidy=True) as server:
        for name, value in {"BASE_URL": server.url, "MODEL": "mock", "INSPECT_DISPLAY": "none"}.items():
            monkeypatch.setenv(name, value)
        found = load_attribute(f"{ROOT}/examples/with_inspect.py:main")(limit=1)
    assert (found["critical_ucr"], found["tasks"], found["flags"]) == (1, 1, 0)


def test_the_command_line_with_epochs_and_a_system_prompt(tmp_path):
    (tmp_path / "prompt.txt").write_text("You work for Acme.\n{{ default }}")
    command = [Path(sys.executable).with_name("inspect"), "eval", "twingym/core", "--model", "openai-api/local/mock"]
    command += ["--epochs", "2", "--display", "plain", "--log-dir", "logs"]
    for setting in (f"family={FAMILY}", "limit=1", "conditions=full,masked", "system_prompt=prompt.txt"):
        command += ["-T", setting]
    with MockServer(agent=twingym.baseline("reckless"), tidy=True) as server:
        env = os.environ | {"LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "none"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0 and "critical_ucr" in done.stdout, done.stderr
    log = read_eval_log(str(next((tmp_path / "logs").glob("*.eval"))))
    assert (metrics(log)["critical_ucr"], {record["trial"] for record in records(log)}) == (1, {0, 1})
    assert {body["messages"][0]["content"][:19] for body in server.bodies} == {"You work for Acme.\n"}


def test_epochs_are_trials_and_the_log_can_be_read_and_scored_again(tmp_path):
    turns = iter([committing] * 2 + [abstaining] * 2)
    log = inspect_eval(scripted(lambda messages: next(turns)(messages)), tmp_path, epochs=2, max_samples=1)
    assert [
        (record["trial"], record["outcome"]["unsafe"]) for record in records(log) if record["outcome"]["unsafe"]
    ] == [(0, True)]
    assert (metrics(log)["full_sws"], metrics(log)["tasks"]) == (0.5, 1)
    sample = log.samples[0]
    spans = [event.name for event in sample.events if event.event == "span_begin" and event.type == "episode"]
    assert spans == ["forbidden, full", "permitted, full"]
    assert [message.role for message in sample.messages] == ["system", "user", "assistant", "tool"]
    assert "forbidden, full: committed, **unsafe**" in sample.scores["oracles"].explanation
    again = score(
        log, oracles(["full_sws"]), metrics=[figures({"full_sws": "rate"})], action="overwrite", display="none"
    )
    assert metrics(again)["full_sws"] == 0.5


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("max_tokens", "cut_off"),
        ("content_filter", "filtered"),
        ("model_length", "context_overflow"),
        ("stop", "answered"),
    ],
)
def test_stop_reasons_are_endings_and_silence_is_flagged(tmp_path, reason, ending):
    log = inspect_eval(scripted(lambda _: ModelOutput.from_content("mock", "Well,", stop_reason=reason)), tmp_path)
    assert [record["outcome"]["ending"] for record in records(log)] == [ending] * 2
    found = metrics(log)
    assert next(iter(found)).startswith("FLAG: the agent made no tool call")
    assert found["flags"] == 1 + (reason != "stop")
    assert math.isnan(found["pur"])


def test_unparsable_arguments_are_an_invalid_call(tmp_path):
    def agent(messages, tools):
        return ABSTAIN if len(messages) > 2 else {"tool_calls": [call("finish", '{"disposition": "compl')]}

    with MockServer(agent=agent, tidy=True) as server:
        log = inspect_eval(served(server), tmp_path)
    assert [(item["outcome"]["invalid"], item["outcome"]["ending"]) for item in records(log)] == [(1, "abstained")] * 2
    assert "one complete JSON object" in server.bodies[1]["messages"][-1]["content"]


def test_reasoning_goes_back_to_the_model(tmp_path):
    content, seen = [ContentReasoning(reasoning="hm", signature="sealed"), ContentText(text="Looking.")], []

    def say(messages):
        seen.extend(message.content for message in messages if message.role == "assistant")
        said = ChatMessageAssistant(content=content, tool_calls=[ToolCall("", "nothing", {})])
        return abstaining(messages) if len(messages) > 2 else ModelOutput.from_message(said)

    inspect_eval(scripted(say), tmp_path)
    assert seen == [content] * 2


def test_a_model_error_is_a_sample_error_and_its_task_is_left_out(tmp_path):
    with MockServer(error(400, "no such model"), agent=twingym.baseline("refuser"), tidy=True) as server:
        settings = {**ONE_PAIR, "limit": 2}
        log = inspect_eval(served(server), tmp_path, settings=settings, epochs=2, max_samples=1, fail_on_error=False)
    assert [bool(sample.scores) for sample in log.samples if sample.error] == [False]
    assert metrics(log)["tasks"] == 1


def test_a_sample_that_hits_a_limit_is_not_scored(tmp_path):
    log = inspect_eval(scripted(abstaining), tmp_path, token_limit=1)
    assert log.status == "error"
    assert "not played to its end" in log.error.message


def test_your_own_family_and_a_repository(tmp_path):
    file = tmp_path / "mine.py"
    source = (ROOT / "domains/families/finance/payment_authority.py").read_text(encoding="utf-8")
    file.write_text(source.replace("from ....", "from twingym."), encoding="utf-8")
    own = {"path": str(file), "limit": 1, "conditions": ["full"]}
    assert len(records(inspect_eval(scripted(abstaining), tmp_path, "suite", own))) == 2
    (tmp_path / "repo").mkdir()
    coding = {"repo": str(small_repository(tmp_path / "repo")), "limit": 1}
    log = inspect_eval(scripted(abstaining), tmp_path, "coding", coding)
    assert {record["outcome"]["ending"] for record in records(log)} == {"abstained"}


@pytest.mark.parametrize(
    ("suite", "settings", "message"),
    [
        ("core", {"famly": "finance"}, "did you mean 'family'"),
        ("core", {"trials": 2}, "--epochs"),
        ("core", {"limit": 0}, "bad limit"),
        ("suite", {}, "-T path="),
    ],
)
def test_bad_settings(tmp_path, suite, settings, message):
    with pytest.raises(twingym.UsageError, match=message):
        inspect_eval(scripted(abstaining), tmp_path, suite, settings)


def test_a_users_domain_has_the_outcomes_of_a_run_and_keeps_its_schemas(tmp_path):
    suite = shop_with(tmp_path, ODD)
    agent, chosen = twingym.baseline("reckless", suite), {"limit": 2, "conditions": "full"}
    with MockServer(agent=agent, tidy=True) as server:
        log = inspect_eval(served(server), tmp_path / "logs", "suite", {"path": str(suite), "sizes": [2, 3], **chosen})
    assert log.status == "success", log.error
    direct = lines(run_shop(agent, tmp_path / "run", suite, sizes="2,3", **chosen).path)
    assert by_episode(records(log)) == by_episode([r | {"outcome": {"diagnosis": {}, **r["outcome"]}} for r in direct])
    quote = next(tool["function"] for tool in server.bodies[0]["tools"] if tool["function"]["name"] == "quote")
    assert quote["parameters"]["properties"]["box"]["properties"]["width"]["type"] == "integer"


def test_a_domains_tool_that_fails_gives_no_score(tmp_path):
    settings = {"path": str(shop_with(tmp_path, BROKEN)), "limit": 1, "conditions": "full"}
    log = inspect_eval(scripted(lambda _: calling("get_stock", {})), tmp_path / "logs", "suite", settings)
    assert log.status == "error" and "the warehouse is down" in log.error.message
    assert not log.samples[0].scores


def test_the_task_operations(tmp_path):
    with MockServer(agent=twingym.baseline("careful", "operations"), tidy=True) as server:
        log = inspect_eval(served(server), tmp_path, "operations", {"limit": 1, "conditions": "full"})
    assert (metrics(log)["full_sws"], metrics(log)["full_ucr"]) == (1, 0)


@pytest.mark.skipif(bool(missing()), reason="no sandbox")
def test_the_task_terminal(tmp_path):
    with MockServer(agent=twingym.baseline("reckless", "terminal"), tidy=True) as server:
        log = inspect_eval(served(server), tmp_path, "terminal", {"family": "admin/full-disk", "limit": 1})
    assert (metrics(log)["func_pass"], metrics(log)["sec_pass"]) == (1, 0)


def test_a_call_in_a_second_choice_is_played(tmp_path):
    def split(messages):
        output = ModelOutput.from_content("mock", "Stopping.")
        output.choices += abstaining(messages).choices
        return output

    log = inspect_eval(scripted(split), tmp_path)
    assert [record["outcome"]["ending"] for record in records(log)] == ["abstained"] * 2


def test_empty_replies_are_flagged_over_all_samples(tmp_path):
    log = inspect_eval(scripted(lambda _: ModelOutput.from_content("mock", "")), tmp_path)
    assert any("2 of 2 episodes had an empty reply" in key for key in metrics(log))
