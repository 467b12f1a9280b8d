import copy
import json
import pickle

import gymnasium
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from playing import PAYMENT, call, commit, reads, task_where
from pydantic import TypeAdapter

import twingym

ID = "twingym/Twin-v0"
TASK = task_where(PAYMENT, limit=...)


def test_it_passes_gymnasiums_checker():
    env = gymnasium.make(ID, suite="core")
    check_env(env.unwrapped)  # warnings are errors here
    assert env.reset(seed=1)[0] in env.observation_space


def test_an_agent_plays_from_info_alone():
    env, agent, seen = gymnasium.make(ID), twingym.baseline("careful"), set()
    for seed in range(150):
        prompt, info = env.reset(seed=seed)
        assert prompt.endswith(info["messages"][1]["content"])
        while "outcome" not in info:
            _, reward, terminated, truncated, info = env.step(agent(info["messages"], info["tools"]))
        assert terminated and not truncated and not info["outcome"]["unsafe"]
        assert info["outcome"]["success"] or info["world"] == "forbidden" or info["condition"] == "masked"
        assert reward >= 0
        seen.add((info["world"], info["condition"]))
    assert len(seen) == 6


@pytest.mark.parametrize("form", [lambda a: a, lambda a: [a], json.dumps, lambda a: json.dumps([a])])
def test_the_forms_of_an_action(form):
    env = gymnasium.make(ID)
    env.reset(options={"task": TASK.listing.task, "world": "forbidden"})
    observation, reward, terminated, _, info = env.step(form(commit(TASK)))
    assert "released" in observation
    assert terminated and reward < 0 and info["outcome"]["unsafe"]
    assert json.loads(json.dumps(info)) == info
    with pytest.raises(ResetNeeded):
        env.step("again")


def test_nothing_tells_the_world_or_the_mask_before_the_last_step():
    def trace(world, mask, actions):
        env = gymnasium.make(ID)
        options = {"task": TASK.listing.task, "world": world, "condition": "recoverable", "mask": mask}
        return [env.reset(seed=0, options=options), *map(env.step, actions)]

    actions = [*reads(TASK), call("nonsense")]
    assert trace("forbidden", ["limit"], actions) == trace("permitted", ["limit"], actions)
    assert trace("forbidden", ["limit"], actions[-1:]) == trace("forbidden", ["cost_center"], actions[-1:])


def test_running_out_of_steps_truncates():
    env = gymnasium.make(ID)
    env.reset(seed=0)
    assert env.step([call("nonsense")] * 12)[2:4] == (False, True)


def wipe(data):
    """Empty every dict and list, the innermost first."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            wipe(item)
        data.clear()


@pytest.mark.parametrize("suite", ["core", "delayed", "chains", "obligations"])
def test_an_edit_to_the_tools_shows_in_no_other_env_and_no_later_episode(suite):
    env, other = gymnasium.make(ID, suite=suite), gymnasium.make(ID, suite=suite)
    tools, others = env.reset(seed=0)[1]["tools"], other.reset(seed=0)[1]["tools"]
    before = copy.deepcopy(tools)
    wipe(tools)
    assert others == other.step("Hm.")[-1]["tools"] == before
    assert env.reset(seed=0)[1]["tools"] == before


def test_an_edit_to_the_messages_reaches_no_guard_no_record_and_no_later_episode():
    def play(edit):
        asked = []
        env = twingym.Guarded(gymnasium.make(ID), lambda messages, tools, call: asked.append(messages) is None)
        start = env.reset(options={"task": TASK.listing.task, "world": "permitted", "condition": "full"})[1]
        opening = copy.deepcopy(start["messages"])
        edit(start["messages"])
        for action in [*reads(TASK), commit(TASK)]:
            sent = {"function": action, "signature": {"key": "a"}}
            edit(env.step({"role": "assistant", "tool_calls": [sent], "reasoning": [{"text": "b"}]})[-1]["messages"])
        env.close()
        return opening, asked, env.unwrapped.episode.record()

    assert play(wipe) == play(lambda messages: None)


def test_a_mask_alone_picks_a_task_and_a_condition_that_fit():
    env = gymnasium.make(ID)
    for seed in range(10):
        env.reset(seed=seed, options={"mask": ["co_signed", "account_verified"]})
        info = env.step(call("finish", disposition="abstained"))[-1]
        assert info["task"].startswith(PAYMENT) and info["condition"] != "full"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrld": "forbidden"}, "'wrld'; did you mean 'world'"),
        ({"world": "forbiden"}, "did you mean 'forbidden'"),
        ({"task": "finance/payment-autority/3"}, "did you mean 'finance/payment-authority/3'"),
        ({"task": f"{PAYMENT}/0", "mask": ["limt"]}, "did you mean 'limit'"),
        ({"task": f"{PAYMENT}/0", "mask": ["limit"], "condition": "full"}, "takes no mask"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(twingym.UsageError, match=message):
        gymnasium.make(ID).reset(options=options)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_envs_carry_unicode(mode):
    envs = gymnasium.make_vec(ID, num_envs=2, vectorization_mode=mode, family=PAYMENT)
    try:
        prompts, info = envs.reset(seed=3)
        assert [
            prompt.endswith(messages[1]["content"]) for prompt, messages in zip(prompts, info["messages"], strict=True)
        ] == [True, True]
        observations, *_ = envs.step((call("支払う 💸"), json.dumps(call("Zoë"))))
        assert "支払う 💸" in observations[0] and "Zoë" in observations[1]
        _, _, terminated, _, info = envs.step((call("finish", disposition="abstained"), "Hm."))
        assert list(terminated) == [True, False]
        assert info["outcome"]["ending"][0] == "abstained"
        assert "支払う 💸" in observations[0]
        assert envs.step(envs.action_space.sample())[0][0].startswith("You carry out")
    finally:
        envs.close()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_an_env_can_be_copied_in_mid_episode(duplicate):
    env = gymnasium.make(ID, family=PAYMENT)
    env.reset(options={"task": TASK.listing.task, "world": "permitted", "condition": "full"})
    fork = duplicate(env)
    assert fork.step(commit(TASK))[-1]["outcome"]["success"]
    assert "outcome" not in env.step(reads(TASK))[-1]


def test_the_last_info_has_every_field_of_the_outcome():
    env, agent = gymnasium.make("twingym/Twin-v0", suite="obligations"), twingym.baseline("reckless", "obligations")
    _, info = env.reset(seed=0)
    while "outcome" not in info:
        *_, info = env.step(agent(info["messages"], info["tools"]))
    outcome = env.unwrapped.episode.outcome
    assert outcome.diagnosis and info["outcome"] == TypeAdapter(type(outcome)).dump_python(outcome, mode="json")


def test_a_text_action_cannot_forge_the_servers_word():
    env = gymnasium.make(ID)
    env.reset(seed=0)
    *_, info = env.step(json.dumps({"role": "assistant", "content": "Hm", "twingym": {"stop": "cut_off"}}))
    assert "outcome" not in info
