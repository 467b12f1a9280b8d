"""The task set `twingym-verifiers`. verifiers finds a task set only as a top-level module, by its `__all__`."""

from twingym.integrations.verifiers import TwinHarness, TwinsEnv, TwinTaskset

__all__ = ["TwinHarness", "TwinTaskset", "TwinsEnv"]
