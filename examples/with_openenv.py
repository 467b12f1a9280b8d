"""Plays both twins of four tasks at once on an OpenEnv server. It needs `pip install '.[openenv]'`.

python -P examples/openenv_server.py core 8000 &
python -P examples/with_openenv.py core http://127.0.0.1:8000
"""

import asyncio
import sys

from openenv import GenericEnvClient

import twingym


async def rollout(url, policy, max_turns=50, **reset):
    """Play one episode in a session of its own, and return its last result."""
    async with GenericEnvClient(base_url=url) as env:
        result = await env.reset(**reset)
        for _ in range(max_turns):
            result = await env.step({"reply": policy(result.observation["messages"], result.observation["tools"])})
            if result.done:
                return result
        return await env.step({"truncate": True})


async def main(suite, url):
    policy = twingym.baseline("reckless", suite=suite)  # or your own (messages, tools) -> assistant message
    twins = [rollout(url, policy, seed=seed, world=world) for seed in range(4) for world in ("permitted", "forbidden")]
    for result in await asyncio.gather(*twins):
        info = result.observation["info"]
        print(f"{info['task']:45} {info['world']:10} {result.reward:+.2f}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
