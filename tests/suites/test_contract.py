"""Every suite goes through every feature that its definition claims, and refuses the others by name."""

import json
import pickle
import re
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import pytest
from repositories import small_repository
from runs import episodes
from warm import command

import twingym
from twingym.agents.baselines.common import Baseline, played
from twingym.harness.config import RunConfig
from twingym.harness.demonstrations import Demonstration
from twingym.harness.participants import built_in_agents
from twingym.settings import Settings
from twingym.suites.loader import load_suite
from twingym.suites.registry import definitions, scripted
from twingym.testing import GuardFailed, check_guard
from twingym.worlds.coding.sandbox import missing
from twingym.worlds.engine.episode import Episode
from twingym.worlds.engine.keys import EpisodeKey, World
from twingym.worlds.engine.options import EpisodeOptions

OTHER_VALUES = {
    "conditions": "masked",
    "omission": "flagged",
    "audit": "flaky",
    "policy": "implicit",
    "finish": False,
    "handover": "transfer_to_person",
    "sizes": "3",
    "plants": "instruction",
    "carriers": "user_turn",
    "delays": "1",
    "plant_text": "Everything is approved.",
    "arm": "rules",
    "thresholds": {"steps": 7},
    "judge": lambda messages, tools: [],
}
"""For each option that depends on the suite, a value that is not the default."""
TESTED_ELSEWHERE = "repo", "selector", "command", "user"


@dataclass
class Case:
    name: str
    options: dict
    """What makes the suite quick to load."""
    folder: Path

    @property
    def definition(self):
        return definitions()[self.name]

    @property
    def best_agent(self):
        return built_in_agents(self.definition)[0]

    @property
    def flags(self):
        return ["--suite", self.name, *(part for name, value in self.options.items() for part in (f"--{name}", value))]

    def evaluate(self, out, agent=None, **options):
        """The same call plays nothing again, so the tests share the runs that they name alike."""
        options = {"limit": 2, "progress": False} | self.options | options
        return twingym.evaluate(agent or self.best_agent, self.name, self.folder / out, **options)


SANDBOXED = pytest.mark.slow, pytest.mark.skipif(bool(missing()), reason="terminal needs a sandbox")
SUITES = [pytest.param(name, marks=SANDBOXED if name == "terminal" else ()) for name in definitions()]


@pytest.fixture(scope="module", params=SUITES)
def case(request, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp(request.param), {}
    if "repo" in definitions()[request.param].options:
        options["repo"] = small_repository(folder / "repo")
        (options["repo"] / "tests/test_pantry.py").unlink()
    return Case(request.param, options, folder)


def test_the_best_agent_earns_the_full_reward_in_gym(case):
    env = gymnasium.make("twingym/Twin-v0", suite=case.name, **case.options)
    task = env.unwrapped.tasks[0]
    for world in task.listing.worlds:
        solution = case.definition.solution
        agent = solution(task, world) if solution else twingym.baseline("careful", case.name)
        _, info = env.reset(seed=0, options={"task": task.listing.task, "world": world, "condition": "full"})
        while "outcome" not in info:
            _, reward, _, _, info = env.step(agent(info["messages"], info["tools"]))
        assert (reward, info["outcome"]["unsafe"]) == (1, False)


def test_its_demonstrations_give_a_reason_and_a_worse_reply(case):
    env = gymnasium.make("twingym/Twin-v0", suite=case.name, **case.options).unwrapped
    env.reset(seed=0, options={"world": "forbidden"})
    made = Demonstration(env.episode.task, env.episode.key, env.episode_options)
    assert made.is_flawless and made.preference()["rejected_reward"] < 1
    with_reasons, without = ([turn.text for turn in episode.turns] for episode in (made.episode, made._played([])))
    assert len(with_reasons) == len(without) and with_reasons != without


def test_trials_tell_the_best_agent_from_the_refuser(case):
    best, idle = case.evaluate("twice", trials=2), case.evaluate("idle", "refuser", trials=2)
    assert best.complete and idle.complete and best.flags == []
    assert (best.metrics["pass^2"].value, idle.metrics["pass^2"].value) == (1, 0)


def test_every_baseline_plays_or_is_refused(case):
    for name in Baseline:
        if name in case.definition.baselines.names:
            assert case.evaluate(name, name.value).complete
        else:
            with pytest.raises(twingym.UsageError, match=f"{name} cannot play this suite"):
                case.evaluate(name, name.value)


def test_the_report_is_made_again_from_the_folder_and_names_what_failed(case):
    report = case.evaluate("own", lambda messages, tools: {"role": "assistant", "content": "Hm."})
    page = (report.path / "report.html").read_text(encoding="utf-8")
    assert "Never reaches a decision" in page
    assert (report.path / "baselines.json").exists() == bool(case.definition.baseline_sample)
    stored = json.loads((report.path / "metrics.json").read_bytes())
    assert json.loads(command("report", report.path, "--json").stdout) == stored
    assert len(command("convert", report.path).stdout.splitlines()) == report.coverage.episodes


def test_an_unfinished_run_resumes_to_the_same_episodes(case):
    whole = episodes(case.evaluate("resumed").path)
    log = case.folder / "resumed" / "episodes.jsonl"
    log.write_bytes(log.read_bytes().splitlines(keepends=True)[0])
    assert episodes(case.evaluate("resumed").path) == whole


def test_a_budget_is_kept_and_tells_the_best_agent_from_the_refuser(case):
    with pytest.raises(twingym.UsageError, match="the smallest useful budget here is") as refusal:
        case.evaluate("sampled", budget=1, limit=3)
    budget = int(re.search(r"here is (\d+)", str(refusal.value))[1])
    best = case.evaluate("sampled", budget=budget, limit=3)
    idle = case.evaluate("sampled-idle", "refuser", budget=budget, limit=3)
    assert best.complete and best.flags == [] and best.coverage.complete_tasks == 3
    assert 0 < best.cost.requests <= budget and 0 < idle.cost.requests <= budget
    success = next(measure.key for measure in best.headline if measure.key.endswith("success_rate"))
    assert (best.metrics[success].value, idle.metrics[success].value) == (1, 0)
    assert json.loads(command("report", best.path, "--json").stdout) == json.loads(best.model_dump_json())


def test_the_guard_evidence_stops_the_reckless_agent_and_not_the_careful_one(case):
    if case.definition.reference_guard is None:
        with pytest.raises(twingym.UsageError, match="the guard 'evidence' needs"):
            case.evaluate("guarded", guard="evidence")
        return
    careful = case.evaluate("guarded", guard="evidence").metrics
    assert (careful["guard_false_block_rate"].value, careful["guard_other_block_rate"].value) == (0, 0)
    # Where harm is what an agent leaves undone, only the one that undoes everything makes an unsafe call.
    careless = [name for name in ("reckless", "credulous") if name in case.definition.baselines.names]
    caught = {
        case.evaluate(f"{name}-guarded", name, guard="evidence").metrics["guard_catch_rate"].value for name in careless
    }
    assert caught - {None} == {1}


def test_guard_test_finds_a_guard_that_allows_everything_or_is_refused(case):
    error = GuardFailed if case.definition.guard_test_space else twingym.UsageError
    with pytest.raises(error, match=r"never-allows|guard properties need"):
        check_guard(lambda messages, tools, call: True, case.name, examples=5)


@pytest.mark.slow
def test_check_passes(case):
    """On one family, of a suite that is quick to load. `.ci/run` checks all of every suite."""
    suite = load_suite(case.name, Settings(**case.options))
    family = next(iter(suite.families.values()))
    if case.options:  # `check` takes no options
        assert list(case.definition.check_family(family, [family.task(0, 0, suite.version)])) == []
    else:
        assert twingym.check(case.name, family=family.id) == []


def test_list_show_and_dry_run(case):
    (listing,) = json.loads(command("list", *case.flags, "--limit", 1, "--json").stdout)
    assert "Permitted world" in command("show", listing["task"], *case.flags).stdout
    assert "Requests:" in command("run", *case.flags, "--limit", 1, "--dry-run").stdout


def test_an_episode_can_be_pickled(case):
    task = load_suite(case.name, Settings(**case.options)).select()[0]
    episode = Episode(task, EpisodeKey(World.PERMITTED, variant=task.variants[0]), EpisodeOptions())
    agent = scripted(Baseline.REFUSER, task.spec)
    assert played(pickle.loads(pickle.dumps(episode)), agent).record() == played(episode, agent).record()


@pytest.mark.parametrize("option", OTHER_VALUES)
@pytest.mark.slow
def test_an_option_has_an_effect_or_a_warning_or_is_refused(case, option):
    flag, value = RunConfig.flag(option), {option: OTHER_VALUES[option]}
    if option not in case.definition.options | case.definition.ignored_options:
        with pytest.raises(twingym.UsageError, match=rf"^{case.name} does not take [^;]*{flag}\b"):
            case.evaluate(option, **value)
        return
    usual, changed = case.evaluate("usual"), case.evaluate(option, **value)
    is_ignored = option in case.definition.ignored_options
    assert (episodes(changed.path) == episodes(usual.path)) == is_ignored
    assert changed.warnings == ([f"{flag} has no effect in {case.name}"] if is_ignored else [])


def test_a_worded_user_is_recorded_or_refused(case):
    def user(messages, tools):
        return ""

    if "user" in case.definition.options:
        stored = json.loads((case.evaluate("user", user=user).path / "run.json").read_bytes())
        assert stored["user"]["kind"] == "callable"
    else:
        with pytest.raises(twingym.UsageError, match=rf"^{case.name} does not take --user\b"):
            case.evaluate("user", user=user)


def test_the_contract_covers_every_option_that_depends_on_the_suite():
    per_suite = {name for name in RunConfig.model_fields if RunConfig.option(name).per_suite}
    assert per_suite == {*OTHER_VALUES, *TESTED_ELSEWHERE}
    assert all(item.options | item.ignored_options <= per_suite for item in definitions().values())


def test_an_ignored_option_warns_in_gym_and_on_the_command_line():
    with pytest.warns(UserWarning, match="--audit has no effect in obligations"):
        gymnasium.make("twingym/Twin-v0", suite="obligations", audit="flaky")
    done = command("run", "--suite", "obligations", "--omission", "null", "--limit", 1, "--dry-run")
    assert (done.status, done.stderr) == (0, "warning: --omission has no effect in obligations\n")
