"""Each file here needs an environment of its own: `make test-openenv` and `make test-verifiers`."""

import os

# Before the libraries are imported, and for the commands that the tests start.
os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
