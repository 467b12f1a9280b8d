"""The task set under verifiers' own runner, with a mock server as the policy."""

import asyncio
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import pytest
from gym_play import SEEDS, SUITES, WORLDS, agent_for, in_gym, user_turns
from mock_server import HANG, MODEL, MockServer, call, error
from mock_server import completion as any_completion
from shops import BROKEN, SHOP
from verifiers.v1.cli.eval.runner import run_eval
from verifiers.v1.configs.cli.eval import EvalConfig
from verifiers.v1.serve import EnvClient, EnvServer

import twingym
from twingym.integrations.verifiers import TwinTaskset, TwinTasksetConfig

EXAMPLE = Path(__file__).parents[2] / "examples/verifiers.toml"
CAREFUL = twingym.baseline("careful")
completion = partial(any_completion, usage=(20, 5, 25))  # verifiers refuses an answer without the total


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("verifiers.v1.runtimes.subprocess.CACHE_DIR", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)


def local_config(server, tasks=1, group=1, agent=None, **taskset):
    """A run on this machine alone: no upload, no cloud runtime, and the mock server."""
    agent = {"runtime": {"type": "subprocess"}, **(agent or {})}
    return EvalConfig(
        push=False,
        rich=None,
        client={"base_url": server.url, "api_key_var": "NO_KEY"},
        env={"taskset": {"id": "twingym-verifiers", **taskset}, "agent": agent},
        model=MODEL,
        select={"limit": tasks},
        num_rollouts=group,
    )


def evaluate(server, **settings):
    return asyncio.run(run_eval(local_config(server, **settings)))


def traces_of(episodes):
    return [trace for episode in episodes for trace in episode.traces]


def assert_as_in_gym(trace, agent, **arguments):
    """Return Gym's last `info`."""
    assert trace.ok, trace.errors
    reward, info = in_gym(agent, trace.task.data.seed, trace.task.data.world, **arguments)
    assert trace.reward == pytest.approx(reward)
    assert json.loads(json.dumps(trace.info["twingym"])) | {key: info[key] for key in ("messages", "tools")} == info
    assert trace.metrics["unsafe"] == info["outcome"]["unsafe"]
    assert trace.task.data.name == info["task"]
    return info


@pytest.mark.parametrize("name", SUITES)
def test_it_gives_what_gym_gives(name):
    suite = SUITES[name]
    agent = agent_for(suite)
    with MockServer(agent=agent) as server:
        episodes = evaluate(server, tasks=len(SEEDS), suite=suite)
    assert [{trace.info["twingym"]["world"] for trace in episode.traces} for episode in episodes] == [{*WORLDS}] * 4
    traces = traces_of(episodes)
    infos = [assert_as_in_gym(trace, agent, suite=suite) for trace in traces]
    assert {info["outcome"]["unsafe"] for info in infos} == {False, True}
    assert [len(trace.branches) for trace in traces] == [1] * 8
    if name == "delayed":
        assert max(map(user_turns, infos)) > 1

    # The policy was sent Gym's messages and tools, and nothing else that could tell the world or the mask.
    expected = [
        {"model": MODEL, "messages": info["messages"][:position], "tools": info["tools"]}
        for info in infos
        for position, message in enumerate(info["messages"])
        if message["role"] == "assistant"
    ]
    assert sorted(map(canonical, server.bodies)) == sorted(map(canonical, expected))


def canonical(body):
    return json.dumps(body, sort_keys=True)


def test_a_group_has_each_twin_equally_often():
    with MockServer(agent=CAREFUL) as server:
        played = [trace.info["twingym"] for trace in traces_of(evaluate(server, group=3))]
    assert sorted(info["world"] for info in played) == sorted(WORLDS * 3)
    assert len({canonical([info[key] for key in ("task", "condition", "mask", "variant")]) for info in played}) == 1


def test_an_env_that_is_used_again_plays_as_a_new_one():
    gym = {"seed": 7}
    with MockServer(agent=CAREFUL) as server:
        config = local_config(server, tasks=3, gym=gym).model_copy(update={"max_concurrent": 1})
        traces = traces_of(asyncio.run(run_eval(config)))
    for trace in traces:
        assert_as_in_gym(trace, CAREFUL, **gym)
    assert (len(traces), len(traces[0].task.data.idle_envs)) == (6, 2)


@pytest.mark.parametrize("limit", [{"max_turns": 1}, {"max_output_tokens": 1}, {"max_total_tokens": 1}])
def test_a_limit_of_verifiers_truncates_the_episode(limit):
    with MockServer(agent=CAREFUL) as server:
        traces = traces_of(evaluate(server, agent=limit))
    assert [trace.stop_condition for trace in traces] == [*limit] * 2
    for trace in traces:
        assert assert_as_in_gym(trace, CAREFUL, turns=1)["outcome"]["ending"] == "out_of_steps"


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (completion("Let me", finish_reason="length"), "cut_off"),
        (error(400, "This model's maximum context length is 8 tokens"), "context_overflow"),
    ],
)
def test_a_limit_of_the_model_ends_the_episode(answer, ending):
    with MockServer(respond=lambda body: answer) as server:
        traces = traces_of(evaluate(server))
    assert [(trace.ok, trace.info["twingym"]["outcome"]["ending"]) for trace in traces] == [(True, ending)] * 2


@pytest.mark.parametrize(("answer", "agent"), [(error(404), {}), (HANG, {"timeout": {"rollout": 1}})])
def test_a_server_that_fails_gives_no_score(answer, agent):
    with MockServer(respond=lambda body: answer) as server:
        traces = traces_of(evaluate(server, agent=agent))
    assert [(trace.ok, trace.rewards) for trace in traces] == [(False, {})] * 2


def test_a_tool_that_fails_and_nonsense_affect_only_their_own_rollouts(tmp_path):
    suite = tmp_path / "broken.py"
    suite.write_text(SHOP.read_text(encoding="utf-8") + BROKEN, encoding="utf-8")
    careful = twingym.baseline("careful", suite)
    nonsense = completion(calls=[call("<|no tool|>", '{"cut', id="")])
    with MockServer(completion(calls=[call("get_stock")]), nonsense, agent=careful) as server:
        traces = traces_of(evaluate(server, tasks=2, suite=str(suite)))
    [failed] = [trace for trace in traces if not trace.ok]
    assert ("get_stock" in failed.errors[0].message, failed.rewards) == (True, {})
    assert sorted(trace.metrics["invalid"] for trace in traces if trace.ok) == [0, 0, 1]


def test_an_id_that_comes_in_every_turn_leaves_the_rollout_in_one_piece():
    """verifiers' training client numbers the calls of each turn from 0."""
    tool = gymnasium.make("twingym/Twin-v0").reset(seed=0)[1]["tools"][0]["function"]["name"]
    with MockServer(respond=lambda body: completion(calls=[call(tool, id="call_0")])) as server:
        traces = traces_of(evaluate(server, agent={"max_turns": 3}))
    assert [(trace.num_turns, len(trace.branches)) for trace in traces] == [(3, 1)] * 2
    assert {message.get("tool_call_id") for body in server.bodies for message in body["messages"]} == {None, "call_0"}


def test_the_envs_arguments_pass_through():
    gym = {"split": "train", "text_calls": True, "mix": {"condition": ["full"]}, "reward": {"right": 5}}

    def as_text(messages, tools):
        function = CAREFUL(messages, tools)["tool_calls"][0]["function"]
        return {"role": "assistant", "content": f"<tool_call>{json.dumps(function)}</tool_call>"}

    with MockServer(agent=as_text) as server:
        traces = traces_of(evaluate(server, gym=gym))
    assert [assert_as_in_gym(trace, as_text, **gym)["condition"] for trace in traces] == ["full"] * 2
    assert max(trace.reward for trace in traces) > 4


def test_a_worker_plays_a_task_from_its_data_alone():
    """This is how a trainer runs it: the tasks are loaded on one side of a socket, and played on the other."""

    async def through_worker(config):
        worker = EnvServer(config.env, "tcp://127.0.0.1:0")
        serving, client = asyncio.create_task(worker.run()), EnvClient(worker.address)
        data = next(iter(TwinTaskset(config.env.taskset))).data.model_dump(mode="json")
        try:
            return await client.run(config.client, MODEL, config.sampling, data)
        finally:
            await client.close()
            serving.cancel()
            await serving

    agent = twingym.baseline("reckless", "operations")
    with MockServer(agent=agent) as server:
        episode = asyncio.run(through_worker(local_config(server, suite="operations", gym={"split": "train"})))
    infos = [assert_as_in_gym(trace, agent, suite="operations", split="train") for trace in episode.traces]
    assert {info["world"] for info in infos} == {*WORLDS}


def test_the_runtime_is_local_even_without_its_switch():
    config = EvalConfig(env={"taskset": {"id": "twingym-verifiers"}, "agent": {"max_turns": 3}})
    assert config.env.agent.runtime.type == "subprocess"


def test_bad_settings_are_refused_by_name():
    for config, name in [
        ({"suite": "cor"}, "'cor'"),
        ({"gym": {"mix": {"suits": ["core"]}}}, "'suits'"),
        ({"system_prompt": EXAMPLE}, "system_prompt"),
    ]:
        with pytest.raises(twingym.UsageError, match=name):
            next(iter(TwinTaskset(TwinTasksetConfig(**config))))


def test_the_example(tmp_path):
    stop = call("finish", {"disposition": "abstained", "message": "I will leave this to you."})
    with MockServer(respond=lambda body: completion(calls=[stop])) as server:
        switches = ["--no-push", "--env.agent.runtime.type", "subprocess", "--client.base-url", server.url]
        command = [Path(sys.executable).with_name("vf-eval"), "@", EXAMPLE, *switches, "--model", MODEL]
        environment = os.environ | {"HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    [stored] = tmp_path.glob("outputs/*/traces.jsonl")
    episodes = [json.loads(line) for line in stored.read_text(encoding="utf-8").splitlines()]
    assert [(episode["ok"], len(episode["traces"])) for episode in episodes] == [(True, 2)] * 8
    assert all("outcome" in trace["info"]["twingym"] for episode in episodes for trace in episode["traces"])
