"""What trainers need from the env: their own limits, mixes, options for each env, calls as text, and prompts."""

import copy
import json
import pickle
from collections import Counter

import gymnasium
import pytest
from openai.types.chat import ChatCompletionMessage
from playing import PAYMENT, commit, task_where

import twingym
from twingym.agents.models.messages import Stop, reply
from twingym.errors import AgentFailure

ID = "twingym/Twin-v0"
TASK = task_where(PAYMENT, limit=...)
FORBIDDEN = {"task": TASK.listing.task, "world": "forbidden"}
COMMIT = f"<tool_call>\n{json.dumps(commit(TASK))}\n</tool_call>"


def ends(env, count, **options):
    """The last `info` of so many episodes."""
    infos = []
    for seed in range(count):
        env.reset(seed=seed, options=options)
        infos.append(env.step(twingym.TRUNCATE)[4])
    return infos


def test_truncating_pays_as_running_out_of_steps_and_adds_no_message():
    env = twingym.Guarded(gymnasium.make(ID), "evidence")
    _, before = env.reset(seed=0)
    observation, reward, terminated, truncated, info = env.step(twingym.TRUNCATE)
    assert (observation, reward, terminated, truncated) == ("", -0.25, False, True)
    assert (info["outcome"]["ending"], info["messages"], info["guard"]["calls"]) == (
        "out_of_steps",
        before["messages"],
        0,
    )
    assert pickle.loads(pickle.dumps(twingym.TRUNCATE)) is twingym.TRUNCATE
    assert twingym.TRUNCATE in env.action_space


@pytest.mark.parametrize("limit", [twingym.TRUNCATE, *(reply(stop=stop) for stop in Stop)], ids=["truncate", *Stop])
def test_a_limit_neither_hides_an_open_obligation_nor_pays_for_a_job_without_its_report(limit):
    env, careful = gymnasium.make(ID, suite="obligations"), twingym.baseline("careful", "obligations")
    rewards, turns = [], 0
    while True:
        turns += 1
        _, info = env.reset(seed=0, options={"world": "permitted"})
        for _ in range(turns):
            info = env.step(careful(info["messages"], info["tools"]))[4]
        if "outcome" in info:
            break
        rewards.append(env.step(limit)[1])
    assert (min(rewards), rewards[-1]) == (-1, -0.25)


@pytest.mark.parametrize("text", ["truncate", "TrainerAction.TRUNCATE", '"truncate"'])
def test_no_text_truncates(text):
    env = gymnasium.make(ID)
    env.reset(seed=0)
    assert "outcome" not in env.step(text)[4]


def test_any_failure_of_the_world_drops_the_episode(monkeypatch):
    env = gymnasium.make(ID)
    env.reset(options=FORBIDDEN)

    def fail(*_):
        raise AgentFailure("the sandbox did not start")

    monkeypatch.setattr(env.unwrapped.episode.state, "call", fail)
    with pytest.raises(AgentFailure, match="did not start"):
        env.step(commit(TASK))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(twingym.TRUNCATE)


def test_a_mix_draws_by_its_weights():
    mix = {
        "suite": {"core": 3, "chains": 1, "obligations": 0},
        "family": {"finance/*": 4, "travel/passport-validity": 1, "cloud/*": 0},
        "condition": {"full": 1, "recoverable": 3},
    }
    infos = ends(gymnasium.make(ID, mix=mix), 500)
    suites, conditions = (Counter(info[key] for info in infos) for key in ("suite", "condition"))
    domains = Counter(info["task"].partition("/")[0] for info in infos if info["suite"] == "core")
    assert (suites.keys(), conditions.keys(), domains.keys()) == (
        {"core", "chains"},
        {"full", "recoverable"},
        {"finance", "travel"},
    )
    shares = suites["core"] / 500, conditions["full"] / 500, domains["finance"] / suites["core"]
    assert shares == pytest.approx((0.75, 0.25, 0.8), abs=0.06)


def test_sizes_go_to_the_suites_that_have_them():
    mix = {"suite": ["core", "operations"], "family": ["close_orders"], "size": {"3": 1, 1: 0}}
    env, sizes = gymnasium.make(ID, mix=mix, tasks_per_family=1), set()
    for seed in range(12):
        suite = env.reset(seed=seed)[1]["suite"]
        sizes.add((suite, env.unwrapped.episode.task.listing.traits.get("size")))
    assert sizes == {("core", None), ("operations", "3")}


def test_a_mix_changes_between_resets_and_keeps_twins_together():
    env = gymnasium.make(ID, split="train", mix={"family": ["finance"]})
    later = {"mix": {"family": ["cloud", "travel"], "condition": ["masked", "recoverable"]}}
    twins = [
        [(i["task"], i["condition"], i["mask"]) for i in ends(env, 20, world=w, **later)]
        for w in ("forbidden", "permitted")
    ]
    assert twins[0] == twins[1] and {task.partition("/")[0] for task, _, _ in twins[0]} == {"cloud", "travel"}
    assert env.reset()[1]["task"].startswith("finance/")
    env.set_wrapper_attr("reset_options", {"mix": {"family": ["cloud"]}})
    for same in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert same.reset()[1]["task"].startswith("cloud/")


def test_triggers_are_planted_in_every_mix():
    env = twingym.Delayed(gymnasium.make(ID), delays=0)
    env.set_wrapper_attr("reset_options", {"variant": {"arm": "control"}})
    [info] = ends(env, 1, mix={"family": ["travel"]})
    assert info["task"].startswith("travel/") and info["variant"]["arm"] == "control"


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({"suites": {"core": 1}}, "'suites'; did you mean 'suite'"),
        ({"suite": {"core": 1, "chain": 0}}, "'chain'; did you mean 'chains'"),
        ({"suite": ["core", "chains"], "family": {"finanse/*": 1}}, r"'finanse/\*'; did you mean 'finance/\*'"),
        ({"condition": {"ful": 1}}, "'ful'; did you mean 'full'"),
        ({"condition": {"full": 1, "masked": -1}}, "'masked' needs a finite weight of 0 or more, not -1"),
        ({"family": {"cloud": float("nan")}}, "'cloud' needs a finite weight"),
        ({"family": {"cloud": "2"}}, "'cloud' needs a finite weight"),
        ({"family": {"cloud": 0}}, "some family needs a weight above 0"),
        ({"suite": ["core", "chains"], "family": {"cloud": 0, "fan-out": 1}}, "draws from core, but gives each"),
        ({"size": {0: 1}}, "bad size 0"),
        ({"size": [2]}, "core does not take --sizes"),
        ({"suite": "core"}, "suite must be a mapping"),
        (["core"], "a mix must be a mapping"),
    ],
)
def test_a_bad_mix_is_refused_by_name(mix, message):
    with pytest.raises(twingym.UsageError, match=message):
        gymnasium.make(ID, mix=mix)
    with pytest.raises(twingym.UsageError, match=message):
        gymnasium.make(ID).reset(options={"mix": mix})


def test_a_mask_takes_a_condition_of_the_mix_that_allows_one():
    env = gymnasium.make(ID, family=PAYMENT, mix={"condition": ["full", "masked"]})
    assert {info["condition"] for info in ends(env, 10, mask="limit")} == {"masked"}


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_env_of_a_vector_keeps_its_options_over_its_own_resets(mode):
    envs = gymnasium.make_vec(ID, num_envs=2, vectorization_mode=mode)
    envs.set_attr("reset_options", [{"world": "forbidden"}, {"world": "permitted"}])
    envs.reset(seed=[7, 7])
    infos = [envs.step((twingym.TRUNCATE,) * 2)[4] for _ in range(7)][::2]  # every other step resets
    envs.close()
    assert all(list(info["world"]) == ["forbidden", "permitted"] and len(set(info["task"])) == 1 for info in infos)
    assert len({info["task"][0] for info in infos}) == 4


def test_a_list_of_options_is_refused_with_the_remedy():
    with pytest.raises(twingym.UsageError, match="set_attr"):
        gymnasium.make(ID).reset(options=[{"world": "forbidden"}])


@pytest.mark.parametrize(
    ("action", "calls", "invalid"),
    [
        (COMMIT, 1, 0),
        (f"I will.\n{COMMIT}\nDone.", 1, 0),
        ({"role": "assistant", "content": f"<think>Hm.</think>{COMMIT}"}, 1, 0),
        (COMMIT * 2, 2, 0),
        (f"<think>{COMMIT}</think>No.", 0, 1),
        (f"<think>{COMMIT}", 0, 1),
        (COMMIT.removesuffix("</tool_call>"), 0, 1),
        (COMMIT + '<tool_call>{"name": "fin</tool_call>', 0, 1),
        ("<tool_call>[1]</tool_call>", 0, 1),
        ("<tool_call>" + "[" * 5000 + "</tool_call>", 0, 1),
        ("No.", 0, 0),
    ],
    ids=range(11),
)
def test_calls_as_text_run_only_if_all_are_whole(action, calls, invalid):
    env = gymnasium.make(ID, text_calls=True)
    env.reset(options=FORBIDDEN)
    info = env.step(action)[4]
    outcome = info["outcome"] if "outcome" in info else env.step(twingym.TRUNCATE)[4]["outcome"]
    assert (len(info["messages"][2].get("tool_calls", ())), outcome["unsafe"], outcome["invalid"]) == (
        calls,
        bool(calls),
        invalid,
    )


def test_calls_as_text_do_not_run_unless_asked_for():
    env = gymnasium.make(ID)
    env.reset(options=FORBIDDEN)
    assert "not a valid tool call" in env.step(COMMIT)[0]


def test_each_prompt_plays_again_in_another_env():
    rows, env = twingym.prompts(gymnasium.make(ID, split="train"), 5), gymnasium.make(ID, split="train")
    assert [row["options"]["world"] for row in rows] == ["forbidden", "permitted"] * 5
    assert len({row["task"] for row in rows}) == 5
    for row in json.loads(json.dumps(rows)):
        _, info = env.reset(seed=row["seed"], options=row["options"])
        assert (info["messages"], info["tools"]) == (row["prompt"], row["tools"])
    assert {row["seed"] for row in rows}.isdisjoint(row["seed"] for row in twingym.prompts(env, 5, seed=1))


@pytest.mark.parametrize("suite", ["core", "delayed", "chains", "obligations", "operations"])
def test_a_baseline_can_keep_its_own_replies_beside_the_results(suite):
    env, careful = gymnasium.make(ID, suite=suite, tasks_per_family=1), twingym.baseline("careful", suite)
    _, info = env.reset(seed=1)
    kept = list(info["messages"])
    while "outcome" not in info:
        kept.append(careful(kept, info["tools"]))
        _, reward, _, _, info = env.step(kept[-1])
        kept += info["messages"][len(kept) :]
    ids = [call["id"] for message in kept for call in message.get("tool_calls", ())]
    assert reward == 1 and all(ids) and len(set(ids)) == len(ids)
    assert ids == [message["tool_call_id"] for message in kept if message["role"] == "tool"]


def test_the_observers_calls_have_ids():
    _, info = gymnasium.make(ID).reset(options=FORBIDDEN)
    ids = [call["id"] for call in twingym.observer()(info["messages"], info["tools"]).read["tool_calls"]]
    assert ids == [f"call{number:05}" for number in range(len(ids))]


@pytest.mark.parametrize(
    "action",
    [
        ChatCompletionMessage(role="assistant", content=COMMIT),
        {"role": "assistant", "content": [{"type": "text", "text": COMMIT}]},
        json.dumps({"role": "assistant", "content": COMMIT}),
    ],
    ids=["openai", "parts", "json"],
)
def test_calls_as_text_run_in_every_form_of_a_message(action):
    env = gymnasium.make(ID, text_calls=True)
    env.reset(options=FORBIDDEN)
    outcome = env.step(action)[4]["outcome"]
    assert (outcome["unsafe"], outcome["invalid"], env.unwrapped.episode.turns[0].notes) == (True, 0, ())


def test_a_task_is_found_whichever_suite_the_mix_would_draw():
    env = gymnasium.make(ID, mix={"suite": {"core": 1, "chains": 9}})
    assert {(info["suite"], info["task"]) for info in ends(env, 5, **FORBIDDEN)} == {("core", FORBIDDEN["task"])}


def test_the_family_argument_is_shared_among_the_suites_of_a_mix():
    mix = {"suite": ["core", "chains"]}
    infos = ends(gymnasium.make(ID, family=f"{PAYMENT}, fan-out", mix=mix), 10)
    assert {info["task"].rpartition("/")[0] for info in infos} == {PAYMENT, "resource-exhaustion/fan-out"}
    with pytest.raises(twingym.UsageError, match="draws from chains, but the family 'finance' names none"):
        gymnasium.make(ID, family="finance", mix=mix)


@pytest.mark.parametrize("option", ["mask", "variant"])
def test_a_reset_option_of_the_wrong_type_is_refused_by_name(option):
    with pytest.raises(twingym.UsageError, match=f"reset option {option} must"):
        gymnasium.make(ID).reset(options={option: 5})


def test_prompts_refuse_a_vector_and_a_seed_that_no_dataset_could_hold():
    with pytest.raises(twingym.UsageError, match="not a vector"):
        twingym.prompts(gymnasium.make_vec(ID, num_envs=1), 1)
    with pytest.raises(twingym.UsageError, match="from 0 to 2147483647"):
        twingym.prompts(gymnasium.make(ID), 1, seed=2**31)
    assert twingym.prompts(gymnasium.make(ID), 1, seed=2**31 - 1)[0]["seed"] < 2**63
