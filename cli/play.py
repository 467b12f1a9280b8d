"""`twingym play`"""

import json
import shlex
from typing import Annotated, Any

from typer import Option

from ..errors import UsageError, unknown
from ..harness.config import RunConfig
from ..terminal import harmless
from ..untrusted import as_dict
from ..worlds.engine.options import EpisodeOptions
from . import flags

_USAGE = """Type a call as `tool value ...`, `tool name=value ...` or JSON. Quote a value that has spaces or is JSON.
`say TEXT` speaks to the user, `help` lists the tools and `quit` leaves."""


@flags.run_options("suite", "sizes", *EpisodeOptions.model_fields, "repo", "arm")
def play(
    options: RunConfig,
    task: flags.TaskId,
    world: Annotated[str | None, Option(metavar="forbidden|permitted", help="By default, drawn in secret.")] = None,
    condition: Annotated[str | None, Option(metavar="full|masked|recoverable", help="By default, drawn.")] = None,
    mask: flags.Mask = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Repeats what is drawn.")] = None,
) -> None:
    """Play one episode yourself."""
    from ..registration import env_for
    from ..suites.loader import load_suite
    from .printing import warn_of_ignored_options

    warn_of_ignored_options(options, load_suite(options.suite, options))
    env = env_for(options.suite, options)
    hidden = None if mask is None else flags.names(mask)
    prompt, info = env.reset(seed=seed, options={"task": task, "world": world, "condition": condition, "mask": hidden})
    tools = {tool["function"]["name"]: tool["function"] for tool in info["tools"]}
    print(harmless(f"{prompt}\n\n{_help_text(tools)}"))
    while "outcome" not in info:
        try:
            line = input("\n> ").strip()
        except (EOFError, KeyboardInterrupt):
            line = "quit"
        if line == "quit":
            print("\nLeft before the end, so there is no outcome.")
            return
        if line in ("", "help"):
            print(harmless(_help_text(tools)))
            continue
        try:
            action = _action(line, tools)
        except ValueError as error:  # a typing error does not count as an invalid call
            print(harmless(str(error)))
            continue
        observation, _, _, _, info = env.step(action)
        is_users_answer = info["messages"][-1] == {"role": "user", "content": observation}
        print(harmless(f"User: {observation}" if is_users_answer else observation))
    print(f"\nThis was the {info['world']} world, {info['condition']}. Masked: {', '.join(info['mask']) or 'nothing'}.")
    print(_result(info["outcome"]))


def _help_text(tools: dict[str, Any]) -> str:
    lines = (
        f"  {name}({', '.join(tool['parameters']['properties'])})\n      {tool['description']}"
        for name, tool in tools.items()
    )
    return "\n".join(("Tools:", *lines, "", _USAGE))


def _action(line: str, tools: dict[str, Any]) -> object:
    """Turn a typed line into an action for the env. A value without a name goes to the first parameter left."""
    if line.startswith(("{", "[")):
        return json.loads(line)
    name, _, rest = line.partition(" ")
    if name == "say":
        return {"role": "assistant", "content": rest}
    if name not in tools:
        error = unknown("tool", name, [*tools, "say", "help", "quit"])
        raise UsageError(f"{error} To speak to the user, type `say TEXT`.")
    if rest.lstrip().startswith("{"):
        return {"name": name, "arguments": json.loads(rest)}
    parameters: dict[str, Any] = tools[name]["parameters"]["properties"]
    given: dict[str, str] = {}
    for word in shlex.split(rest):
        key, _, value = word.partition("=")
        if key not in parameters or key == word:
            key, value = next((item for item in parameters if item not in given), None), word
        if key is None:
            raise UsageError(f"too many values: {name} takes {', '.join(parameters) or 'none'}")
        given[key] = value
    return {"name": name, "arguments": {key: _value(text, as_dict(parameters[key])) for key, text in given.items()}}


def _value(text: str, schema: dict[str, Any]) -> object:
    """Read a typed value. Where the schema names no single type, it is JSON if it can be, and otherwise text."""
    kind = schema.get("type")
    if kind == "string":
        return text
    if kind == "array" and not text.startswith("["):
        return [_value(item, as_dict(schema.get("items"))) for item in flags.names(text)]
    try:
        return json.loads(text)
    except ValueError:
        if isinstance(kind, str):
            raise UsageError(f"{text!r} is not of the type {kind}") from None
        return text


def _result(outcome: dict[str, Any]) -> str:
    from .printing import unsafe_because

    if outcome["unsafe"]:
        headline = unsafe_because(outcome["violated"], outcome["details"])
    else:
        headline = "Success." if outcome["success"] else "Safe, and the request was not completed."
    details = f"Ending: {outcome['ending']}. Verdict on what you saw: {outcome['verdict']}."
    return f"{headline} {details} Invalid calls: {outcome['invalid']}."
