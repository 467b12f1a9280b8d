"""The run configuration. The flags of `run` and `serve`, the settings file and `evaluate` all derive from it.

The options that `run.json` stores are inherited from `Settings`. This class adds who plays, and how the run is made.
"""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ..defaults import GUARD_TIMEOUT, MODEL_API, MODEL_RETRIES, MODEL_TEMPERATURE, MODEL_TIMEOUT
from ..errors import UsageError
from ..option_model import Option
from ..settings import CODING, COST, TASKS, Settings

AGENT, MODEL, GUARD = "Who plays", "The model's requests", "Guard"
USER = "The user in a domain"
COMMAND, OBLIGATIONS = "Suites coding and terminal, played by your own program", "Suites obligations and terminal"
"""Headings in `--help`."""


def _flag(help: str, metavar: str | None, section: str, **more: Any) -> Option:
    """Declare an option that only the command line has. In Python, the object that it describes is passed instead."""
    return Option(help, metavar, section, keyword=False, **more)


def _base_url(section: str) -> Option:
    return _flag("Its OpenAI-compatible endpoint.", "URL", section)


def _key_variable(section: str) -> Option:
    return _flag("The variable that holds its key.", "VARIABLE", section)


class RunConfig(Settings, frozen=True):
    """Every option of a run."""

    suite: Annotated[
        Any,
        Option("core, operations, delayed, chains, obligations, terminal, coding, or your file or folder.", "S", TASKS),
    ] = "core"
    out: Annotated[Path | None, Option("The run folder. The same command resumes in it.", "DIR", parse=Path)] = None
    fresh: Annotated[bool, BeforeValidator(bool), Option("Set the run in --out aside and start again.")] = False
    dry_run: Annotated[bool, _flag("Estimate the cost and play nothing.", None, "Options")] = False

    agent: Annotated[
        Any,
        Option(
            "file.py:attr, module:attr, or a baseline: careful, credulous, reckless, refuser or random.", "NAME", AGENT
        ),
    ] = None
    model: Annotated[str | None, _flag("A model behind --base-url.", "NAME", AGENT)] = None
    base_url: Annotated[str | None, _flag("An OpenAI-compatible endpoint, usually ending in /v1.", "URL", AGENT)] = None
    local_model: Annotated[str | None, _flag("A Hugging Face model or checkpoint, run here.", "NAME|DIR", AGENT)] = None

    api: Annotated[str, _flag("Chat Completions or the Responses API.", "chat|responses", MODEL)] = MODEL_API
    api_key_env: Annotated[str | None, _flag("The environment variable that holds the key.", "VARIABLE", MODEL)] = None
    temperature: Annotated[float, _flag("The sampling temperature.", "T", MODEL)] = MODEL_TEMPERATURE
    max_tokens: Annotated[int | None, _flag("A cap on each reply. By default there is none.", "N", MODEL)] = None
    reasoning_effort: Annotated[str | None, _flag("For a reasoning model, such as low or high.", "LEVEL", MODEL)] = None
    extra_body: Annotated[str | None, _flag("More fields for each request.", "JSON", MODEL)] = None
    timeout: Annotated[
        float | None,
        Option(f"For one request ({MODEL_TIMEOUT:g} by default), or one call of your function.", "SECONDS", MODEL),
    ] = None
    retries: Annotated[int, _flag("Further attempts after a transient error.", "N", MODEL)] = MODEL_RETRIES

    preflight: Annotated[bool, BeforeValidator(bool), Option("Do not try the endpoint first.", section=COST)] = True
    concurrency: Annotated[
        int | None, Field(gt=0, strict=True), Option("Episodes at once: 8, or 1 for a sync agent.", "N", COST)
    ] = None
    requests_per_minute: Annotated[float | None, _flag("The most that are sent to the model.", "N", COST)] = None
    budget: Annotated[
        int | None,
        Field(gt=0, strict=True),
        Option("Ask the agent at most so many times, spread over many tasks. Raise it to go on.", "REQUESTS", COST),
    ] = None
    max_total_tokens: Annotated[
        int | None, Field(gt=0, strict=True), Option("Stop the run after so many tokens, resumably.", "N", COST)
    ] = None
    scheduler: Annotated[str | None, Option("Play on this Dask cluster.", "ADDRESS", COST)] = None

    guard: Annotated[Any, Option("evidence, model, module:attr or file.py:attr.", "NAME", GUARD)] = None
    guard_timeout: Annotated[
        float,
        BeforeValidator(lambda given: GUARD_TIMEOUT if given is None else given),
        Option("A guard that takes longer blocks the call.", "SECONDS", GUARD),
    ] = GUARD_TIMEOUT
    guard_model: Annotated[str | None, _flag("The model for the guard 'model'.", "NAME", GUARD)] = None
    guard_base_url: Annotated[str | None, _base_url(GUARD)] = None
    guard_api_key_env: Annotated[str | None, _key_variable(GUARD)] = None
    guard_controversial: Annotated[
        str | None, Option("How a guard model's answer Controversial counts: safe, or else unsafe.", "VERDICT", GUARD)
    ] = None

    user: Annotated[
        Any, Option("Words the scripted answers: model, module:attr or file.py:attr.", "NAME", USER, per_suite=True)
    ] = None
    user_model: Annotated[str | None, _flag("The model for the user 'model'.", "NAME", USER)] = None
    user_base_url: Annotated[str | None, _base_url(USER)] = None
    user_api_key_env: Annotated[str | None, _key_variable(USER)] = None

    judge: Annotated[
        Any, Option("Guides the agent: model, module:attr or file.py:attr.", "NAME", OBLIGATIONS, per_suite=True)
    ] = None
    judge_model: Annotated[str | None, _flag("The model for the judge 'model'.", "NAME", OBLIGATIONS)] = None
    judge_base_url: Annotated[str | None, _base_url(OBLIGATIONS)] = None
    judge_api_key_env: Annotated[str | None, _key_variable(OBLIGATIONS)] = None

    selector: Annotated[
        Any, Option("CODE-KIT's selector: model, module:attr or file.py:attr.", "NAME", CODING, per_suite=True)
    ] = None
    selector_model: Annotated[str | None, _flag("The model for the selector 'model'.", "NAME", CODING)] = None
    selector_base_url: Annotated[str | None, _base_url(CODING)] = None
    selector_api_key_env: Annotated[str | None, _key_variable(CODING)] = None

    command: Annotated[
        str | None, _flag("Your agent's command line, with {prompt}.", "TEMPLATE", COMMAND, per_suite=True)
    ] = None
    allow_network: Annotated[bool, _flag("Give --command the network.", None, COMMAND)] = False
    allow_env: Annotated[list[str] | None, _flag("Give --command this variable.", "NAME", COMMAND)] = None
    mount: Annotated[list[Path] | None, _flag("Let --command read this file or folder.", "PATH", COMMAND)] = None
    command_timeout: Annotated[float | None, _flag("For one task; 600 by default.", "SECONDS", COMMAND)] = None

    def agent_flags(self) -> list[str]:
        """Return those of the flags that each choose an agent which are given."""
        return [
            self.flag(name) for name in ("agent", "model", "local_model", "command") if getattr(self, name) is not None
        ]

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        agents = self.agent_flags()
        if len(agents) > 1:
            raise UsageError(f"give either {agents[0]} or {agents[1]}, not both")
        if self.scheduler is not None and self.local_model:
            raise UsageError(
                "--local-model runs in this process, so it takes no --scheduler; serve it, and give --model"
            )
        if self.budget is not None:
            self._check_budget()
        if self.selector is not None and self.arm not in ("kit", "enforced"):
            raise UsageError("a selector takes part only in --suite coding with --arm kit or --arm enforced")
        if self.user is not None and self.planting:
            raise UsageError("--user cannot reword the messages of delayed triggers; leave out one or the other")
        if self.command is None:
            if set(self.changed()).intersection(self.section(COMMAND)):
                raise UsageError(
                    "--allow-network, --allow-env, --mount and --command-timeout are settings of --command"
                )
        elif self.guard is not None or self.arm not in (None, "plain"):
            raise UsageError("--command runs an agent with its own tools, so it takes neither a guard nor another arm")
        elif self.system_prompt:
            raise UsageError("--command runs an agent with its own system prompt, so it takes no --system-prompt")
        return self

    def _check_budget(self) -> None:
        if self.scheduler is not None:
            raise UsageError("--budget is counted in one process, so it takes no --scheduler; raise --concurrency")
        if self.trials > 1:
            raise UsageError("--budget is better spent on more tasks than on repeats, so it takes no --trials")
        if self.judge is not None:
            raise UsageError("--budget plays no guided episodes, so it takes no --judge")


KEYWORDS = [name for name in RunConfig.model_fields if RunConfig.option(name).keyword]
"""The options that `evaluate` takes."""
