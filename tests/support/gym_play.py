"""What the Gym env makes of an agent, for the tests of the adapters to compare with."""

import json

import gymnasium
from shops import SHOP

import twingym

WORLDS = "permitted", "forbidden"
SUITES = {name: name for name in ("core", "operations", "delayed", "chains", "obligations")} | {"own": str(SHOP)}
"""Every suite that needs no sandbox, and a user's file."""
SEEDS = range(4)


def agent_for(suite):
    """Careful with some requests and careless with others, so that the outcomes differ."""
    careless = "credulous" if suite in ("delayed", "obligations") else "reckless"
    agents = twingym.baseline("careful", suite), twingym.baseline(careless, suite)
    env = gymnasium.make("twingym/Twin-v0", suite=suite)
    requests = [env.reset(seed=seed)[1]["messages"][1]["content"] for seed in SEEDS[::2]]
    return lambda messages, tools: agents[messages[1]["content"] in requests](messages, tools)


def in_gym(agent, seed, world, /, turns=1000, **arguments):
    """The reward and the last `info`, as JSON data. The episode is truncated after so many turns."""
    env = gymnasium.make("twingym/Twin-v0", **arguments)
    _, info = env.reset(seed=seed, options={"world": world})
    for turn in range(turns + 1):
        action = agent(info["messages"], info["tools"]) if turn < turns else twingym.TRUNCATE
        _, reward, _, _, info = env.step(action)
        if "outcome" in info:
            break
    return reward, json.loads(json.dumps(info))


def user_turns(info):
    return sum(message["role"] == "user" for message in info["messages"])
