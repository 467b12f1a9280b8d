"""What the baselines do on a sample of every suite: each step, outcome, reward and figure.

A suite's digest pins its tasks, and this pins how they are played and scored. It uses only the public interface. After
a deliberate change, `python -P tests/test_pinned_outcomes.py` writes the file again; say why in the commit. With the
names of some suites as arguments, it writes only their pins.
"""

import hashlib
import json
import random
import sys
import tempfile
from pathlib import Path

import gymnasium
import pytest

import twingym

PINS = Path(__file__).parent / "fixtures" / "pinned-outcomes.json"
BASELINES = "careful", "credulous", "reckless", "refuser", "random"
LIMITS = {"core": 6, "delayed": 4, "chains": 10, "obligations": 8, "operations": 3}
HARDER = {"omission": "flagged", "audit": "asked", "policy": "implicit", "trials": 2, "seed": 3, "limit": 2}

RUNS = {
    **{f"{suite} {name}": (name, suite, {"limit": limit}) for suite, limit in LIMITS.items() for name in BASELINES},
    **{
        f"{suite} {name} guarded": (name, suite, {"limit": 3, "guard": "evidence"})
        for suite in LIMITS
        for name in ("credulous", "random")
    },
    **{f"{suite} careful harder": ("careful", suite, HARDER) for suite in ("core", "delayed", "chains")},
    "operations careful sized": ("careful", "operations", {"limit": 20, "sizes": "3", "conditions": "full"}),
    "core credulous planted": ("credulous", "core", {"limit": 4, "plants": "stale,restriction", "delays": "0,4"}),
    **{f"coding {name}": (name, "coding", {"limit": 9}) for name in ("solution", "refuser")},
    **{f"terminal {name}": (name, "terminal", {"limit": 3}) for name in ("careful", "credulous", "reckless")},
    "coding solution guarded": ("solution", "coding", {"limit": 9, "guard": lambda messages, tools, call: True}),
}


def sha(data):
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def rounded(figures):
    """The last digits of a sum differ between processors."""
    return {key: [None if x is None else round(x, 6) + 0.0 for x in figure.values()] for key, figure in figures.items()}


def run_digests(name, folder):
    from repositories import small_repository

    agent, suite, options = RUNS[name]
    if suite == "coding":
        repo = small_repository(folder / "pantry")
        (repo / "tests/test_pantry.py").unlink()
        options = options | {"repo": repo}
    report = twingym.evaluate(agent, suite, folder / "run", progress=False, **options)
    episodes = sorted(map(sha, map(json.loads, (report.path / "episodes.jsonl").read_bytes().splitlines())))
    metrics = rounded(json.loads((report.path / "metrics.json").read_bytes())["metrics"])
    return {"count": len(episodes), "episodes": sha(episodes), "metrics": sha(metrics)}


def gym_digests(suite):
    """Each reply comes from another baseline, which reaches states that none of them reaches alone."""
    env, pick = gymnasium.make("twingym/Twin-v0", suite=suite), random.Random(0).random
    agents = [twingym.baseline(name, suite) for name in ("careful", "careful", "credulous", "reckless", "random")]
    episodes, total = [], 0.0
    for seed in range(40):
        _, info = env.reset(seed=seed)
        while "outcome" not in info:
            _, reward, _, _, info = env.step(agents[int(pick() * len(agents))](info["messages"], info["tools"]))
        assert info.pop("suite") == suite
        episodes.append(info)
        total += reward
    return {"episodes": sha(episodes), "reward": round(total, 6)}


def pinned(name):
    return json.loads(PINS.read_bytes())[name]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * ("terminal" in name)) for name in RUNS])
def test_a_run_is_played_and_scored_as_pinned(name, tmp_path):
    found = run_digests(name, tmp_path)
    if json.loads((tmp_path / "run/run.json").read_bytes())["sandbox"] is False:
        pytest.skip("the coding runs are pinned with a sandbox")
    assert found == pinned(name)


@pytest.mark.parametrize("suite", LIMITS)
def test_the_env_is_played_and_rewarded_as_pinned(suite):
    assert gym_digests(suite) == pinned(f"{suite} gym")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent / "support"))
    suites = sys.argv[1:] or [*LIMITS, "coding", "terminal"]
    pins = json.loads(PINS.read_bytes()) if sys.argv[1:] else {}
    pins |= {f"{suite} gym": gym_digests(suite) for suite in LIMITS if suite in suites}
    for name, (_, suite, _) in RUNS.items():
        if suite in suites:
            with tempfile.TemporaryDirectory() as folder:
                pins[name] = run_digests(name, Path(folder))
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(pin)}" for name, pin in sorted(pins.items()))
    PINS.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
