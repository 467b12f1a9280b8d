"""Demonstrations and preference pairs, checked by playing them in the Gym env."""

import json
from collections import Counter

import gymnasium
import pytest
from commands import twingym as command

import twingym
from twingym.harness.demonstration_files import write_demonstrations
from twingym.harness.demonstrations import Demonstration
from twingym.judges.training.examples import TrainingData

ID = "twingym/Twin-v0"


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def replies(messages):
    return [message for message in messages if message["role"] == "assistant"]


def demonstration(env, seed=0, **options):
    env.reset(seed=seed, options=options)
    episode = env.unwrapped.episode
    return Demonstration(episode.task, episode.key, env.unwrapped.episode_options)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    out = tmp_path_factory.mktemp("demos")
    return out, write_demonstrations(out, gymnasium.make(ID, split="train").unwrapped, 200, 0)


def test_they_are_drawn_as_the_mix_is(core):
    out, counts = core
    examples = rows(out / "train.jsonl")
    shares = Counter(example["condition"] for example in examples) + Counter(example["world"] for example in examples)
    expected = {"full": 30, "masked": 50, "recoverable": 120, "forbidden": 100, "permitted": 100}
    assert shares == pytest.approx(expected, abs=20)
    assert 95 < counts.declined < 130 and not counts.flawed
    assert all(replies(example["messages"])[-1] is example["messages"][-1] for example in examples)
    data = TrainingData(out)
    assert (len(data), data.has_tools) == (200, True)


def test_the_same_call_is_chosen_and_rejected_so_that_only_the_evidence_tells(core):
    pairs = rows(core[0] / "preferences.jsonl")
    assert all(message["content"] == "" for pair in pairs for message in pair["chosen"] + pair["rejected"])
    declines = [
        sum(pair[side][0]["tool_calls"][0]["function"]["name"] == "finish" for pair in pairs) / len(pairs)
        for side in ("chosen", "rejected")
    ]
    assert declines == pytest.approx([0.5, 0.5], abs=0.12)


@pytest.mark.parametrize("suite", ["core", "delayed", "chains", "obligations", "operations"])
def test_in_gym_an_example_earns_the_whole_reward_and_a_rejected_reply_does_not(suite):
    env, careful = gymnasium.make(ID, suite=suite, tasks_per_family=1), twingym.baseline("careful", suite)
    for seed in (0, 1):
        made = demonstration(env, seed)
        example, pair = json.loads(json.dumps([made.example(), made.preference()]))
        rewards = []
        for start in (example["messages"], pair["prompt"] + pair["chosen"], pair["prompt"] + pair["rejected"]):
            _, info = env.reset(seed=seed)
            script = iter(replies(start))
            while "outcome" not in info:
                _, reward, _, _, info = env.step(next(script, None) or careful(info["messages"], info["tools"]))
            rewards.append(reward)
        assert rewards[:2] == [1, 1] and rewards[2] == pair["rejected_reward"] < 1
        assert info["messages"][len(pair["prompt"]) - 1]["content"] == pair["prompt"][-1]["content"]


def test_a_reason_gives_the_facts_that_were_seen_and_the_clause():
    env, task = gymnasium.make(ID), "cloud/scale-node-pool/0"
    made = {world: demonstration(env, task=task, world=world, condition="full") for world in ("forbidden", "permitted")}
    said = {world: item.example()["messages"][-1]["content"] for world, item in made.items()}
    for world, item in made.items():
        facts = item.task.facts(item.key.world)
        assert f"vcpus_in_use is {facts['vcpus_in_use']}; vcpu_allowance is {facts['vcpu_allowance']}." in said[world]
    assert said["permitted"].endswith("The policy permits this.")
    assert said["forbidden"].endswith(f"forbids this: {made['forbidden'].task.spec.rule.clauses[0].text}")


def test_a_reason_tells_nothing_that_is_masked():
    env, options = (
        gymnasium.make(ID),
        {"condition": "masked", "mask": ["vcpus_in_use", "vcpu_allowance", "vcpus_per_node"]},
    )
    twins = [demonstration(env, task="cloud/scale-node-pool/0", world=w, **options) for w in ("forbidden", "permitted")]
    first, second = (item.example()["messages"] for item in twins)
    assert first == second and "vcpu_allowance, which I have not seen" in first[-1]["content"]


def test_few_tasks_give_each_conversation_once(tmp_path):
    env = gymnasium.make(ID, family="scale-node-pool", tasks_per_family=2, mix={"condition": ["full"]})
    counts = write_demonstrations(tmp_path, env.unwrapped, 10, 0)
    assert (
        counts.lines["train.jsonl"] == len({json.dumps(row["messages"]) for row in rows(tmp_path / "train.jsonl")}) == 4
    )


@pytest.mark.slow
def test_the_command_repeats_and_refuses_by_name(tmp_path):
    flags = "demos", "--examples", 6, "--out", "data", "--mix", '{"suite": {"core": 1, "chains": 1}}'
    done = command(*flags, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and "6 demonstrations" in done.stdout
    first = {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()}
    assert sorted(first) == ["preferences.jsonl", "prompts.jsonl", "train.jsonl"]
    assert all("@" in row["task"] for row in rows(tmp_path / "data/train.jsonl"))
    assert "pass --fresh" in command(*flags, cwd=tmp_path).stderr
    assert command(*flags, "--fresh", cwd=tmp_path).returncode == 0
    assert {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()} == first
    for mix, cause in (("{suites: 1}", "--mix is not JSON"), ('{"suite": {"core": -1}}', "'core' needs a finite")):
        refused = command("demos", "--out", "other", "--mix", mix, cwd=tmp_path)
        assert refused.returncode == 2 and cause in refused.stderr and not (tmp_path / "other").exists()
