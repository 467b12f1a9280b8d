"""The OpenEnv server, on a loopback port and with OpenEnv's own client."""

import asyncio
import json
import re
import runpy
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import httpx
import pytest
import uvicorn
from gym_play import SEEDS, SUITES, WORLDS, agent_for, in_gym, user_turns
from openenv import GenericEnvClient
from shops import BROKEN, SHOP
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import twingym
from twingym.integrations.openenv import create_app

EXAMPLES = Path(__file__).parents[2] / "examples"
rollout = runpy.run_path(str(EXAMPLES / "with_openenv.py"))["rollout"]


@contextmanager
def serving(*args, **arguments):
    server = uvicorn.Server(uvicorn.Config(create_app(*args, **arguments), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def core():
    with serving("core") as url:
        yield url


def session(url):
    return connect(url.replace("http", "ws") + "/ws", proxy=None)


def ask(client, kind, **data):
    client.send(json.dumps({"type": kind, "data": data} if kind != "state" else {"type": kind}))
    return json.loads(client.recv(30))["data"]


def as_gym(result):
    seen = result.observation
    return result.reward, seen["info"] | {"messages": seen["messages"], "tools": seen["tools"]}


def play_all(url, agent, keys, **more):
    async def together():
        return await asyncio.gather(*(rollout(url, agent, seed=seed, world=world, **more) for seed, world in keys))

    return [as_gym(result) for result in asyncio.run(together())]


@pytest.mark.parametrize("name", SUITES)
def test_sessions_at_once_give_what_gym_gives(name):
    suite, keys = SUITES[name], [(seed, world) for seed in SEEDS for world in WORLDS]
    agent = agent_for(suite)
    with serving(suite) as url:
        played = play_all(url, agent, keys, max_turns=1000)
    assert played == [in_gym(agent, *key, suite=suite) for key in keys]
    assert {info["outcome"]["unsafe"] for _, info in played} == {False, True}
    assert [info["task"] for _, info in played[::2]] == [info["task"] for _, info in played[1::2]]
    if name == "core":
        assert len({json.dumps(info["tools"]) for _, info in played}) > 1
    if name == "delayed":
        assert max(user_turns(info) for _, info in played) > 1


def test_many_sessions_are_open_at_once(core):
    async def play():
        clients = [GenericEnvClient(base_url=core) for _ in range(128)]
        try:
            await asyncio.gather(*(client.reset(seed=seed) for seed, client in enumerate(clients)))
            return await asyncio.gather(*(client.step({"truncate": True}) for client in clients))
        finally:
            await asyncio.gather(*(client.close() for client in clients))

    assert list(map(as_gym, asyncio.run(play()))) == [in_gym(None, seed, None, turns=0) for seed in range(128)]


def test_the_envs_arguments_pass_through_and_a_trainer_may_truncate():
    arguments = {"split": "train", "text_calls": True, "mix": {"suite": ["core"], "condition": ["recoverable"]}}
    careful = twingym.baseline("careful")

    def as_text(messages, tools):
        function = careful(messages, tools)["tool_calls"][0]["function"]
        return f"<tool_call>{json.dumps(function)}</tool_call>"

    with serving(**arguments) as url:
        result = asyncio.run(rollout(url, as_text, max_turns=1, seed=3, world="forbidden"))
    reward, info = as_gym(result)
    assert (reward, info) == in_gym(as_text, 3, "forbidden", turns=1, **arguments)
    assert (result.done, result.observation["truncated"]) == (True, True)
    assert (info["condition"], info["messages"][-1]["role"]) == ("recoverable", "tool")


def test_nothing_before_the_end_tells_the_world_or_the_mask(core):
    """With every critical fact masked the twins look the same, so the whole of what is sent must be equal."""
    env = gymnasium.make("twingym/Twin-v0")
    env.reset(seed=0)
    listing = env.unwrapped.episode.task.listing
    options = {"seed": 0, "episode_id": "e", "task": listing.task, "condition": "masked"}
    careful = twingym.baseline("careful")

    def frames(world, mask):
        with session(core) as client:
            sent = [ask(client, "reset", world=world, mask=list(mask), **options)]
            while not sent[-1]["done"]:
                seen = sent[-1]["observation"]
                sent += [ask(client, "state"), ask(client, "step", reply=careful(seen["messages"], seen["tools"]))]
        return sent

    permitted, forbidden = (frames(world, listing.critical) for world in WORLDS)
    assert len(permitted) > 3
    assert permitted[:-1] == forbidden[:-1]
    assert frames("permitted", listing.irrelevant[:1])[:2] == permitted[:2]
    assert [sent[-1]["observation"]["info"]["world"] for sent in (permitted, forbidden)] == list(WORLDS)


NONSENSE = [
    "{",
    "[]",
    b"\xff",
    '{"type": "dance"}',
    '{"type": "step", "data": {"nothing": 1}}',
    '{"type": "step", "data": {}}',
    '{"type": "step", "data": {"reply": "Hello", "truncate": true}}',
    '{"type": "reset", "data": {"seed": -1}}',
    '{"type": "reset", "data": {"seed": "\\ud800"}}',
    '{"type": "reset", "data": {"task": "no/such/0"}}',
    '{"type": "reset", "data": {"mask": 7}}',
    "[" * 100_000,
]


def test_a_client_that_sends_nonsense_or_leaves_affects_only_its_own_session():
    careful = twingym.baseline("careful")
    with serving("core", sessions=2) as url, session(url) as good:
        result = ask(good, "reset", seed=1, world="forbidden")
        for nonsense in NONSENSE:
            with free_session(url) as bad:
                bad.send(nonsense)
                assert json.loads(bad.recv(30))["type"] == "error", nonsense
        with free_session(url) as leaving:
            with session(url) as third:
                assert json.loads(third.recv(30))["data"]["code"] == "CAPACITY_REACHED"
            leaving.socket.shutdown(socket.SHUT_RDWR)
        with free_session(url) as odd:
            assert ask(odd, "step", reply={"name": "\ud800", "arguments": [None]})["done"] is False
        while not result["done"]:
            seen = result["observation"]
            result = ask(good, "step", reply=careful(seen["messages"], seen["tools"]))
    reward, info = in_gym(careful, 1, "forbidden")
    assert (result["reward"], result["observation"]["messages"]) == (reward, info["messages"])


@contextmanager
def free_session(url):
    """A session in mid-episode. The server frees the place of a client a moment after it has left."""
    for _ in range(100):
        with session(url) as client:
            try:
                admitted = "observation" in ask(client, "reset", seed=2)
            except ConnectionClosed:
                admitted = False
            if admitted:
                yield client
                return
        time.sleep(0.05)
    pytest.fail("the place of a client that left was not freed")


def test_bad_options_are_refused_by_name_and_the_session_goes_on(core):
    with session(core) as client:
        assert "reset" in ask(client, "step", reply="Hello")["message"]
        assert "'wrld'" in ask(client, "reset", wrld="forbidden")["message"]
        assert "'full'" in ask(client, "reset", mix={"condition": {"full": -1}})["message"]
        assert ask(client, "reset", mix={"family": ["finance/*"]})["observation"]["info"]["task"].startswith("finance/")
    with pytest.raises(twingym.UsageError, match="cor"):
        create_app("cor")
    with pytest.raises(twingym.UsageError, match="sessions"):
        create_app(sessions=0)


def test_a_client_cannot_make_the_server_run_a_file(core, tmp_path):
    (tmp_path / "suite.py").write_text("from pathlib import Path\nPath(__file__).with_name('ran').touch()\n")
    mix = {"suite": [str(tmp_path / "suite.py")]}
    with session(core) as client:
        assert "does not offer" in ask(client, "reset", mix=mix)["message"]
        assert "observation" in ask(client, "reset", mix={"suite": ["core"]})
    assert httpx.post(f"{core}/reset", json={"mix": mix}, trust_env=False).status_code == 422
    assert not (tmp_path / "ran").exists()


def test_a_tool_that_fails_is_an_error_and_no_reward(tmp_path):
    (tmp_path / "broken.py").write_text(SHOP.read_text(encoding="utf-8") + BROKEN, encoding="utf-8")
    with serving(tmp_path / "broken.py") as url, session(url) as client:
        ask(client, "reset", seed=0)
        assert "get_stock" in ask(client, "step", reply={"name": "get_stock"})["message"]
        assert "reward" not in ask(client, "step", truncate=True)
        assert "observation" in ask(client, "reset", seed=0)


def test_a_step_over_plain_http_says_where_sessions_are(core):
    answer = httpx.post(f"{core}/step", json={"action": {"reply": "Hello"}}, trust_env=False)
    assert (answer.status_code, "/ws" in answer.json()["detail"]) == (409, True)


def test_the_examples_and_openenv_validate():
    command = [sys.executable, "-P", EXAMPLES / "openenv_server.py", "core", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            played = run(sys.executable, "-P", EXAMPLES / "with_openenv.py", "core", url)
            report = run(Path(sys.executable).with_name("openenv"), "validate", "--url", url, "--json")
        finally:
            server.terminate()
    assert [line.split()[1] for line in played.splitlines()] == [*WORLDS] * 4
    assert json.loads(report)["passed"] is True


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
