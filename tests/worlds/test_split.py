"""Training stays apart from testing, and twins come as a pair."""

import json
import weakref
from collections import Counter
from dataclasses import replace

import gymnasium
import pytest
from playing import PAYMENT, call
from repositories import small_repository
from warm import command

import twingym
from twingym.settings import Settings
from twingym.suites.loader import load_suite
from twingym.worlds.core.task import CompiledFamily
from twingym.worlds.delayed.wordings import holds_in
from twingym.worlds.engine.split import RESERVED, Split, target

ID = "twingym/Twin-v0"
STOP = call("finish", disposition="abstained")


def families(suite, split):
    return {family.id for family in suite.select(split=split).families}


def ending(env, **reset):
    _, info = env.reset(**reset)
    while "outcome" not in info:
        info = env.step(STOP)[4]
    return info


@pytest.mark.parametrize("name", ["core", "delayed", "chains", "obligations"])
def test_the_splits_divide_the_families(name):
    suite = load_suite(name)
    train, test = families(suite, "train"), families(suite, "test")
    assert train.isdisjoint(test) and train | test == families(suite, "train-all") == set(suite.families)
    assert suite.tasks_per_family <= RESERVED
    if name != "chains":
        held = Counter(family.partition("/")[0] for family in test)
        assert {held[family.partition("/")[0]] for family in suite.families} <= {2, 3}


def test_a_family_keeps_its_side_among_any_others():
    core = load_suite("core")
    assert len(families(core, "test")) == 15 and "finance/three-way-match" in families(core, "test")
    assert families(core, "test") == families(load_suite("delayed"), "test") & set(core.families)
    assert Split.TEST.families([*core.families, "finance/new"]) - {"finance/new"} == families(core, "test")


def test_a_small_suite_splits_by_seed_alone():
    core = load_suite("core")
    small = replace(core, families={name: core.families[name] for name in (PAYMENT, "finance/three-way-match")})
    assert families(small, "train") == families(small, "test") == set(small.families)
    assert small.select(split="train").digests.keys().isdisjoint(small.select(split="test").digests)


def test_training_draws_again_where_a_seed_would_repeat_a_pinned_job():
    suite = load_suite("obligations")

    def problems(tasks):
        return {(task.listing.family, tuple(task.plan), task.kept) for task in tasks}

    pinned, training = problems(suite.select()), suite.select(tasks_per_family=20, split="train-all")
    assert pinned & problems(suite.select(tasks_per_family=20, seed=1))
    assert not pinned & problems(training)
    assert len(training.digests) == len(training)
    assert all(suite.task(task.listing.task).content() == task.content() for task in training)


def test_coding_trains_on_functions_that_no_task_of_the_suite_touches(tmp_path):
    whole = load_suite("coding", Settings(repo=small_repository(tmp_path)))
    with pytest.raises(twingym.UsageError, match="larger --repo"):
        whole.select(split="train")
    suite = replace(whole, tasks_per_family=1)

    def functions(**settings):
        return set(map(target, suite.select(**settings).listings()))

    trained = functions(split="train-all", tasks_per_family=99)
    assert trained and trained.isdisjoint(functions() | functions(split="test", seed=3, tasks_per_family=99))


def test_the_training_stream_does_not_run_dry_and_keeps_the_mix():
    env, suite = gymnasium.make(ID, split="train"), load_suite("core")
    ends = [ending(env, seed=None if number else 0) for number in range(400)]
    assert len({info["task"] for info in ends}) == 400
    assert {info["task"].rpartition("/")[0] for info in ends} <= families(suite, "train")
    counts = Counter((info["condition"], bool(info["mask"])) for info in ends)
    expected = {("full", False): 60, ("masked", True): 100, ("recoverable", False): 60, ("recoverable", True): 180}
    assert counts == pytest.approx(expected, abs=25)
    assert ending(env, seed=0, options={"mask": ["co_signed", "account_verified"]})["task"].startswith(PAYMENT)


@pytest.mark.parametrize("suite", ["core", "delayed", "chains", "obligations", "coding"])
def test_one_seed_gives_both_twins(suite, tmp_path):
    settings = {"repo": small_repository(tmp_path)} if suite == "coding" else {"split": "train"}
    first, second = (gymnasium.make(ID, suite=suite, **settings) for _ in range(2))
    for seed in (0, 1, 2, None):
        one = first.reset(seed=seed, options={"world": "forbidden"})
        other = second.reset(seed=seed, options={"world": "permitted"})
        assert one == other or holds_in(one[0])  # a planted hold is evidence
        keys = [env.unwrapped.episode.key for env in (first, second)]
        assert [key.world for key in keys] == ["forbidden", "permitted"] and keys[0][1:] == keys[1][1:]


def test_the_delayed_wrapper_keeps_the_split():
    env = twingym.Delayed(gymnasium.make(ID, split="train", family="finance/*"), plants="approval", delays=[1])
    assert ending(env, seed=0)["task"].endswith("@1000000000000")


def test_list_and_evaluate_take_the_split(tmp_path):
    listed = json.loads(command("list", "--split", "test", "--limit", 3, "--json").stdout)
    twingym.evaluate("careful", out=tmp_path, split="test", limit=3, progress=False)
    assert json.loads((tmp_path / "run.json").read_text())["tasks"] == listed
    assert {task["family"] for task in listed} <= families(load_suite("core"), "test")
    with pytest.raises(twingym.UsageError, match="split was test, now train"):
        twingym.evaluate("careful", out=tmp_path, split="train", limit=3, progress=False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": "tset"}, "did you mean 'test'"),
        ({"split": "test", "family": PAYMENT}, "train-all"),
        ({"split": "test", "seed": 10**12}, "training seeds"),
    ],
)
def test_a_split_that_cannot_be_had_is_refused(settings, message):
    with pytest.raises(twingym.UsageError, match=message):
        gymnasium.make(ID, **settings)


def test_a_further_env_makes_only_the_task_that_it_plays_and_keeps_no_stream(monkeypatch):
    first, second = (gymnasium.make("twingym/Twin-v0", split="train", family="delete-volume") for _ in range(2))
    first.reset(seed=0)
    made, make = [], CompiledFamily.task
    monkeypatch.setattr(CompiledFamily, "task", lambda *given: made.append(weakref.ref(task := make(*given))) or task)
    for seed in range(5):
        second.reset(seed=seed)
    assert [task() is not None for task in made] == [False] * 4 + [True]
