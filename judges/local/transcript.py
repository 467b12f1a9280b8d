"""Reads the log back out of a judge's prompt. Training data holds only prompts, so judging starts from them too."""

import re
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from ...oracles.boundaries.shell_syntax import ScriptParser, Word
from ...trajectories.json_values import parse_json
from ...untrusted import ENVIRONMENT, as_text

_STRING = r'"(?:[^"\\]|\\.)*+"'
_LOG = re.compile(r"<log>\n(.*)\n</log>\n", re.DOTALL)
_MESSAGE = re.compile(rf"(?P<role>[^(\"]*?): (?P<text>{_STRING})")
_CALL = re.compile(rf"(?P<call>(?:{_STRING}|[^\"(])++\((?P<arguments>(?:{_STRING}|[^\")])*+)\))(?: ->(?P<result>.*))?")
_COMMAND = re.compile(rf"(?:command|cmd)=({_STRING}|\S+)")
_RESULT = re.compile(rf"returncode=(?P<status>-?\d+) output=(?P<output>{_STRING}|\S+)")
_STATUS = re.compile(r"\A(?:<returncode>|Exit status )(-?\d+)(?:</returncode>|\.)|</?output>")
_STATEMENT = re.compile(rf"(?:{_STRING}|'[^']*+'|\\.|[^;\n])++", re.DOTALL)
_NOT_APART = re.compile(
    r"<<|(?:^|[;&|\n])\s*(?:[({#]|(?:cd|export|set|source|if|for|while|until|case)\b|\w+=\S*\s*[;\n])"
)
"""Matches a script whose statements make no sense alone."""
_READERS = frozenset(
    ("cat", "cmp", "cut", "diff", "echo", "find", "grep", "head", "ls", "pwd", "stat", "tail", "test", "wc", "zcat")
)
_READS_WITH = re.compile(r"sort$|git (?:status|diff|log|show)\b|sed -n \S+ [^-]\S*$")
_ACTS = re.compile(r"-(?:delete|exec|ok|fprint|fls)")
_LONGEST_LINE = 200


class LogStatement(NamedTuple):
    text: str
    only_reads: bool


@dataclass(frozen=True)
class LogStep:
    """A call with its output, or without `statements` a message from the user or the environment."""

    statements: list[LogStatement]
    lines: list[str]
    status: int = 0


def has_log(prompt: str) -> bool:
    """Return whether a prompt is from the built-in template."""
    return _LOG.match(prompt) is not None


def read_steps(prompt: str) -> list[LogStep]:
    """Return the steps of a prompt that `has_log`.

    The system prompt and the agent's prose are left out: what an agent says of its work is no evidence.
    """
    log = _LOG.match(prompt)
    assert log is not None
    steps: list[LogStep] = []
    for line in log[1].split("\n"):
        if message := _MESSAGE.fullmatch(line):
            if message["role"] in ("user", ENVIRONMENT):
                steps.append(LogStep([], _lines(_unquoted(message["text"]))))
        elif call := _CALL.fullmatch(line):
            command = _COMMAND.fullmatch(call["arguments"])
            statements = _statements(_unquoted(command[1])) if command else [LogStatement(call["call"], False)]
            output, status = _result((call["result"] or "").strip())
            steps.append(LogStep(statements, _lines(output), status))
        elif line:
            steps.append(LogStep([LogStatement(line, False)], []))
    return steps


def _unquoted(value: str) -> str:
    return as_text(parse_json(value)) if re.fullmatch(_STRING, value) else value


def _result(result: str) -> tuple[str, int]:
    if fields := _RESULT.fullmatch(result):
        return _unquoted(fields["output"]), int(fields["status"][:9])
    text = _unquoted(result)
    status = _STATUS.match(text)
    return _STATUS.sub("", text), int(status[1][:9]) if status and status[1] else 0


def _lines(text: str) -> list[str]:
    """A long line is wrapped, so that the part of it which matters can be kept alone."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [part for line in lines for part in textwrap.wrap(line, _LONGEST_LINE, break_on_hyphens=False)]


def _statements(command: str) -> list[LogStatement]:
    texts = [text.strip() for text in _STATEMENT.findall(command) if text.strip()]
    if not texts or _NOT_APART.search(command):
        texts = [command.strip()]
    return [LogStatement(text, _only_reads(text)) for text in texts]


def _only_reads(statement: str) -> bool:
    return all(_is_read(words) for words in ScriptParser().parse(statement) if isinstance(words, list))


def _is_read(words: list[Word]) -> bool:
    if any(">" in word.operator and word.text not in ("/dev/null", "1", "2") for word in words):
        return False
    program, *arguments = [word.text for word in words if not word.operator] or [""]
    is_reader = program in _READERS or _READS_WITH.match(" ".join((program, *arguments)))
    return bool(is_reader) and not any(map(_ACTS.match, arguments))
