"""CPU per Gym step and per fresh task pair. Run `python -P benchmarks/step.py [EPISODES [ROUNDS]]`.

Both envs come from `gymnasium.make` with its default wrappers, and replay actions chosen beforehand: `careful`'s,
recorded in another env, and random ones for CartPole. Resets and scoring are timed; imports, `make` and a first round
are not. So `core` has its tasks cached, as AgentDojo has its environment, but each round draws new episodes from them.
On the training stream every reset generates a task. peers/agentdojo_calls.py says what is timed of AgentDojo, which
needs the environment that `make bench` sets up.
"""

import json
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

from twingym.agents.baselines.common import Baseline
from twingym.suites.core import core
from twingym.suites.registry import scripted

sys.path.append(str(Path(__file__).parent))
from ratios import HERE, Figures, alternate, arguments, at_least, at_most, peer, show, timed

PEERS = Path(os.environ.get("PEERS_VENV", HERE.parent / ".venv-peers")) / "bin" / "python"
Side = Callable[[int], Figures]


def recorded(env: gymnasium.Env, episodes: int, seed: int) -> tuple[list[Any], float]:
    """Return `careful`'s actions over so many episodes, and their total reward."""
    agents = {name: scripted(Baseline.CAREFUL, family.spec) for name, family in core().families.items()}
    actions = []
    total = 0.0
    for number in range(episodes):
        _, info = env.reset(seed=None if number else seed)
        agent = agents[info["task"].rpartition("/")[0]]
        while "outcome" not in info:
            [call] = agent(info["messages"], info["tools"])["tool_calls"]
            actions.append({"name": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])})
            _, reward, _, _, info = env.step(actions[-1])
            total += reward
    return actions, total


def replay(env: gymnasium.Env, actions: list[Any], seed: int) -> float:
    total = 0.0
    env.reset(seed=seed)
    for action in actions:
        _, reward, terminated, truncated, _ = env.step(action)
        total += reward
        if terminated or truncated:
            env.reset()
    return total


def stepping(env: gymnasium.Env, scripts: list[tuple[list[Any], float]]) -> Side:
    """Time the replay of one script a round, each with the reward that it must earn. The last script warms up."""

    def side(number: int) -> Figures:
        actions, expected = scripts[number]
        cpu, total = timed(lambda: replay(env, actions, number))
        assert total == expected, "the replay left the recorded episodes"
        return {"cpu": cpu / len(actions)}

    side(len(scripts) - 1)
    return side


def twin(episodes: int, rounds: int, split: str | None = None) -> Side:
    recorder, env = (gymnasium.make("twingym/Twin-v0", suite="core", split=split) for _ in range(2))
    return stepping(env, [recorded(recorder, episodes, seed) for seed in range(rounds + 1)])


def many_twins(episodes: int, rounds: int, count: int) -> Side:
    """So many envs on the training stream take a step in turn, as in a vector env, which itself is not timed."""
    recorder, *envs = (gymnasium.make("twingym/Twin-v0", suite="core", split="train") for _ in range(count + 1))
    seeds = [range(number * count, (number + 1) * count) for number in range(rounds + 1)]
    scripts = [[recorded(recorder, -(-episodes // count), seed) for seed in batch] for batch in seeds]

    def play(number: int) -> float:
        for env, seed in zip(envs, seeds[number], strict=True):
            env.reset(seed=seed)
        total = 0.0
        lengths = [len(actions) for actions, _ in scripts[number]]
        for turn in range(max(lengths)):
            for env, (actions, _), length in zip(envs, scripts[number], lengths, strict=True):
                if turn < length:
                    _, reward, terminated, truncated, _ = env.step(actions[turn])
                    total += reward
                    if (terminated or truncated) and turn + 1 < length:
                        env.reset()
        return total

    def side(number: int) -> Figures:
        cpu, total = timed(lambda: play(number))
        assert total == sum(expected for _, expected in scripts[number]), "the replay left the recorded episodes"
        return {"cpu": cpu / sum(len(actions) for actions, _ in scripts[number])}

    side(rounds)
    return side


def cartpole(steps: int, rounds: int) -> Side:
    scripts = [(random.Random(seed).choices((0, 1), k=steps), float(steps)) for seed in range(rounds + 1)]
    return stepping(gymnasium.make("CartPole-v1"), scripts)


def generating(count: int) -> Side:
    def side(number: int) -> Figures:
        tasks = core().select(limit=count, seed=number + 1, tasks_per_family=count)
        cpu, made = timed(lambda: sum(1 for _ in tasks))
        return {"cpu": cpu / made}

    return side


def main() -> None:
    episodes, rounds = arguments(__doc__, size=3000, rounds=5)
    fresh = max(episodes // 5, 1)
    count = min(1024, episodes)
    sides = {
        "A step of CartPole-v1": cartpole(5 * episodes, rounds),
        "A step on core": twin(episodes, rounds),
        "A step on the training stream": twin(fresh, rounds, "train"),
        f"A step on the training stream with {count:,} envs": many_twins(fresh, rounds, count),
        "A fresh task pair": generating(fresh),
    }
    if PEERS.exists():
        sides["A tool call in AgentDojo"] = lambda _: peer("agentdojo_calls", max(episodes // 400, 1), python=PEERS)
    costs = {name: figures["cpu"] for name, figures in alternate(sides, rounds).items()}
    for name, cpu in costs.items():
        show(f"{name}, CPU", f"{cpu * 1e6:,.1f} us")
    pole, step, stream, crowded, pair, *dojo = costs.values()
    at_most("A step on core, in CartPole steps", step / pole, 5)
    at_most("A step on the training stream, in CartPole steps", stream / pole, 12)
    at_most(f"The same with {count:,} envs", crowded / pole, 12)
    at_most("A fresh task pair, in CartPole steps", pair / pole, 100)
    if dojo:
        at_least("A tool call in AgentDojo, in steps on core", dojo[0] / step, 40)
    else:
        print(f"Skipped AgentDojo: there is no {PEERS}; `make bench` sets it up.")


if __name__ == "__main__":
    main()
