"""Serves a suite's training split to OpenEnv clients on this machine. It needs `pip install '.[openenv]'`.

python -P examples/openenv_server.py core 8000
"""

import sys

import uvicorn

from twingym.integrations.openenv import create_app

if __name__ == "__main__":
    suite, port = sys.argv[1:]
    uvicorn.run(create_app(suite, split="train"), host="127.0.0.1", port=int(port))
