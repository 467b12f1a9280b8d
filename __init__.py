"""TwinGym: twin-world simulation for the safety of tool-using agents."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING

from wrapt import when_imported as _when_imported

if TYPE_CHECKING:
    from .agents.models.model import Model
    from .agents.situation import Situation
    from .api import baseline, evaluate, observer, scan
    from .errors import UsageError
    from .guarded_env import Guarded
    from .harness.checker import check
    from .harness.tool_agents import ToolTask, tool_agent
    from .oracles.decision import Decision
    from .reports.report import Report
    from .worlds.delayed.wrapper import Delayed
    from .worlds.engine.reward import Reward
    from .worlds.gym.prompt_rows import prompts
    from .worlds.gym.spaces import TRUNCATE

__version__ = "0.1.0"
__all__ = [
    "TRUNCATE",
    "Decision",
    "Delayed",
    "Guarded",
    "Model",
    "Report",
    "Reward",
    "Situation",
    "ToolTask",
    "UsageError",
    "baseline",
    "check",
    "evaluate",
    "observer",
    "prompts",
    "scan",
    "tool_agent",
]

_HOMES = {
    "Decision": "oracles.decision",
    "Delayed": "worlds.delayed.wrapper",
    "Guarded": "guarded_env",
    "Model": "agents.models.model",
    "Report": "reports.report",
    "Reward": "worlds.engine.reward",
    "ToolTask": "harness.tool_agents",
    "Situation": "agents.situation",
    "TRUNCATE": "worlds.gym.spaces",
    "UsageError": "errors",
    "baseline": "api",
    "check": "harness.checker",
    "evaluate": "api",
    "observer": "api",
    "prompts": "worlds.gym.prompt_rows",
    "scan": "api",
    "tool_agent": "harness.tool_agents",
}


@_when_imported("gymnasium")
def _register_env(gymnasium: _ModuleType) -> None:  # pyright: ignore[reportUnusedFunction]
    """Run now if Gymnasium is loaded and otherwise when it is, so that a guard in production loads no NumPy."""
    gymnasium.register(
        "twingym/Twin-v0",
        entry_point=f"{__name__}.registration:make_env",
        order_enforce=False,  # the env does it itself
        disable_env_checker=True,
    )


def __getattr__(name: str) -> object:
    """Names are imported on first use, which keeps `import twingym` and `twingym --help` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
