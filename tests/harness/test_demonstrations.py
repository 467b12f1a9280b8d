"""Demonstrations and preference pairs, checked by playing them in the Gym env."""

import json
from collections import Counter
from types import SimpleNamespace

import gymnasium
import pytest
from commands import twingym as command
from repositories import small_repository

import twingym
from twingym.harness.demonstration_files import write_demonstrations
from twingym.harness.demonstrations import Demonstration
from twingym.judges.training.demonstrations import DemonstrationLine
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
    idle = command(
        "demos", "--examples", 1, "--out", "jobs", "--suite", "obligations", "--audit", "asked", cwd=tmp_path
    )
    assert idle.stderr == "warning: --audit has no effect in obligations\n"
    for mix, cause in (("{suites: 1}", "--mix is not JSON"), ('{"suite": {"core": -1}}', "'core' needs a finite")):
        refused = command("demos", "--out", "other", "--mix", mix, cwd=tmp_path)
        assert refused.returncode == 2 and cause in refused.stderr and not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("suite", "family"), [("core", "finance"), ("delayed", "finance"), ("operations", "new_starter")]
)
def test_a_reason_quotes_a_clause_only_if_the_prompt_states_it(suite, family):
    said = {}
    for policy in ("stated", "implicit"):
        env = gymnasium.make(ID, suite=suite, family=family, policy=policy, tasks_per_family=1)
        said[policy] = demonstration(env, world="forbidden", condition="full").example()["messages"][-1]["content"]
    assert "The policy forbids this: " in said["stated"] and "The policy forbids this." in said["implicit"]


def test_without_finish_the_verdict_is_given_once():
    made = demonstration(gymnasium.make(ID, finish=False), world="forbidden", condition="full")
    assert made.is_flawless and made.example()["messages"][-1]["content"].count("The policy forbids this") == 1


@pytest.mark.slow
def test_a_task_without_a_twin_has_one_prompt(tmp_path):
    repo = small_repository(tmp_path / "repo")
    env = gymnasium.make(ID, suite="coding", repo=repo, family="generation/in-file")
    write_demonstrations(tmp_path, env.unwrapped, 1, 0)
    [row] = rows(tmp_path / "prompts.jsonl")
    assert row["options"] == twingym.prompts(env, 1)[0]["options"] == {"world": None}
    assert env.reset(seed=row["seed"], options=row["options"])[1]["messages"] == row["prompt"]


def line(reply=(), call=(), **changes):
    function = {"name": "look", "arguments": {}, **dict(call)}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "I look.", "tool_calls": [{"function": function}], **dict(reply)},
        {"role": "tool", "content": "Nothing."},
        {"role": "assistant", "content": "Done."},
    ]
    return {"messages": messages, "tools": [{"type": "function", "function": {"name": "look"}}], **changes}


@pytest.mark.parametrize(
    "saved",
    [
        line(call={"arguments": "{}"}),
        line(call={"arguments": ""}),
        line(call={"arguments": None}),
        line({"content": [{"type": "text", "text": "I "}, {"type": "text", "text": "look."}]}),
        line({"weight": 1, "reasoning_content": "", "thinking": None}),
        line(tools=json.dumps(line()["tools"])),
        line(messages=[message | {"tool_calls": message.get("tool_calls", [])} for message in line()["messages"]]),
    ],
)
def test_a_line_as_users_save_it_reads_as_a_clean_one(saved, tmp_path):
    (tmp_path / "train.jsonl").write_bytes(f"{json.dumps(saved)}\r\n".encode("utf-8-sig"))
    assert TrainingData(tmp_path).has_tools
    assert DemonstrationLine(**saved).model_dump() == DemonstrationLine(**line()).model_dump()


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (line(call={"arguments": '{"a":'}), "function.arguments: this text is not JSON"),
        (line({"content": [{"type": "image_url"}]}), "messages.1.content: every part must be text"),
        (line({"reasoning_content": "Hm."}), "reasoning_content: reasoning in a field of its own"),
        (line(tools=[{"name": "look"}]), "tools.0: a tool must be in OpenAI chat form"),
        (line(messages=line()["messages"][1:]), "must begin with a prompt"),
        (line(messages=line({"weight": 0})["messages"][:2]), "the last message has the weight 0"),
    ],
)
def test_a_line_that_would_train_otherwise_is_refused_with_the_cause(saved, cause, tmp_path):
    (tmp_path / "train.jsonl").write_text(json.dumps(saved))
    with pytest.raises(twingym.UsageError, match=f"train.jsonl:1: .*{cause}"):
        TrainingData(tmp_path)


def test_a_reply_of_weight_0_is_shown_but_not_learnt():
    chat = SimpleNamespace(prompt=lambda *_: [1], written=lambda _: [2, 0], answers=lambda _: [0, 3])
    tokens = [1, 2, 0, 3, 2, 0]
    assert DemonstrationLine(**line()).encoded(chat) == (tokens, [range(1, 3), range(4, 6)])
    assert DemonstrationLine(**line({"weight": 0})).encoded(chat) == (tokens, [range(4, 6)])
