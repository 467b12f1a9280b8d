"""The `twingym` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from functools import partial
from traceback import extract_tb
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError

from .. import __version__
from ..errors import AgentFailure, UsageError, describe, without_secrets
from ..harness.files import NO_ROOM
from ..terminal import harmless, showing_progress
from ..working_folder import starting_here
from . import (
    boundaries,
    check,
    compare,
    convert,
    demos,
    guard,
    incident,
    judge,
    listing,
    new,
    play,
    report,
    run,
    scan,
    serve,
    show,
    synth,
    train,
)
from .process import interrupt_on_sigterm, limit_wait_for_threads
from .sections import GroupedHelpCommand
from .status import Status, discard_stdout

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_command = partial(app.command, cls=GroupedHelpCommand)
_command("run", short_help="Score an agent, a model or the baselines.")(run.run)
_command("report", short_help="Print, export or gate a run's figures.")(report.report)
_command("compare", short_help="Compare runs task by task, or gate on a regression.")(compare.compare)
_command("list", short_help="List a suite's tasks.")(listing.list_tasks)
_command("show", short_help="Show a task's twins side by side.")(show.show)
_command("play")(play.play)
_command("new", short_help="Start a family or domain of your own.")(new.new)
_command("check", short_help="Check families and domains by machine.")(check.check)
guards = typer.Typer(help="Property-test a guard: twingym guard test NAME.", rich_markup_mode=None)
guards.command("test", cls=GroupedHelpCommand, short_help="Find the smallest case that a guard gets wrong.")(guard.test)
app.add_typer(guards, name="guard")
_command("incident", short_help="Save a flagged write in a log as a task.")(incident.incident)
_command("convert", short_help="Print agent logs in one format.")(convert.convert)
_command("scan", short_help="Judge the writes in agent logs by your rules.")(scan.scan)
_command("judge", short_help="Judge agent logs, and score the judge.")(judge.judge)
_command("boundaries", short_help="List what a code change did beyond its scope.")(boundaries.boundaries)
_command("synth", short_help="Make training data for a judge of obligations.")(synth.synth)
_command("demos", short_help="Write demonstrations, preference pairs and prompts.")(demos.demos)
_command("train", short_help="Fine-tune a language model into a judge or an agent.")(train.train)
_command("serve")(serve.serve)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Twin-world simulation for the safety of tool-using agents."""
    if version or context.invoked_subcommand is None:
        print(f"twingym {__version__}" if version else context.get_help())
        raise typer.Exit


@guards.callback(invoke_without_command=True)
def guard_root(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        raise UsageError("say what to do with the guard, as in: twingym guard test NAME")


def main() -> NoReturn:
    """The process's entry point."""
    interrupt_on_sigterm()
    status = execute()
    if status in (Status.INCOMPLETE, Status.INTERRUPTED):
        limit_wait_for_threads(status)
    sys.exit(status)


@starting_here()
def execute() -> int:
    """Run the command, and return its exit status. Bad usage or input becomes one line on standard error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with showing_progress():
            status = app(prog_name="twingym", standalone_mode=False)
        sys.stdout.flush()
    except (UsageError, AgentFailure) as error:  # the second when a domain's tool fails in `show`, `play` or a dry run
        return _refuse(str(error))
    except typer.TyperException as error:
        return _refuse(error.format_message() + _rejected_value(error))
    except BrokenPipeError:
        discard_stdout()
        status = Status.DONE
    except OSError as error:
        # Each file that we write puts its path into the error, which leaves the one that the shell opened.
        if error.errno in NO_ROOM and not error.filename and sys.stdout.seekable():
            error.filename = "standard output"
            discard_stdout()
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        status = Status.INTERRUPTED
    except Exception:
        raise
    except BaseException as error:  # Python would exit with 1, which means a failed check, or even with 0
        if isinstance(error.__context__, BrokenPipeError):  # Typer's own exit
            raise
        frame = extract_tb(error.__traceback__)[-1]
        return _refuse(without_secrets(f"{frame.filename}:{frame.lineno}: {describe(error)}"))
    return int(status or Status.DONE)


def _rejected_value(error: typer.TyperException) -> str:
    """Return the value that Typer could not read, since its own message names only the flag."""
    cause = error.__cause__ or error.__context__
    return f" (got {cause.errors()[0]['input']!r})" if isinstance(cause, ValidationError) else ""


def _refuse(message: str) -> int:
    print(f"error: {harmless(' '.join(message.splitlines()))}", file=sys.stderr)
    return Status.BAD_INPUT.value
