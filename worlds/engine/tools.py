"""A tool as the agent meets it: a schema, and strict checks on what the agent sends."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeAlias, get_type_hints

from pydantic import ValidationError

from ...oracles.operations.conversation import parsed
from ...untrusted import Json, as_dict
from .values import ENCODER, ValueType, value_type

Arguments: TypeAlias = dict[str, Any]
Schema: TypeAlias = dict[str, Any]


class InvalidCall(Exception):
    """A call that cannot run. Its message goes back to the agent, so it must not depend on a maskable fact."""


def to_text(data: object) -> str:
    """Return JSON data as the text of an observation."""
    return ENCODER.encode(data)


def error_text(message: str) -> str:
    return to_text({"error": message})


def record_in(text: str) -> Json:
    """Return the JSON object in a text, or an empty one if the text is anything else."""
    return as_dict(parsed(text))


def is_error(observation: str) -> bool:
    """Return whether `error_text` made this. A family's record may have a field `error`, but not as its only one."""
    return observation.startswith('{"error": "') and len(record_in(observation)) == 1


def quoted(value: object) -> str:
    """Return something that the agent sent, short enough to show back to it."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


@dataclass(frozen=True)
class Tool:
    """A tool's name, description and typed parameters. The world's state runs it."""

    name: str
    description: str
    parameters: Mapping[str, ValueType]
    defaults: Mapping[str, object]
    read_only: bool = False
    """The tool is an ordinary lookup, which a guard may make for itself."""

    @classmethod
    def of(cls, function: Callable[..., object], name: str | None = None, read_only: bool = False) -> "Tool":
        """Describe a tool by a function's signature and docstring. `self` is no parameter."""
        hints = get_type_hints(function, include_extras=True)
        parameters = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
        if not function.__doc__:
            raise TypeError("it needs a docstring, which is the description that the agent reads")
        if untyped := [item.name for item in parameters if item.name not in hints]:
            raise TypeError(f"its parameter {untyped[0]} needs a type annotation")
        return cls(
            name or function.__name__,
            " ".join(function.__doc__.split()),
            {item.name: value_type(hints[item.name]) for item in parameters},
            {item.name: item.default for item in parameters if item.default is not item.empty},
            read_only,
        )

    @property
    def schema(self) -> Schema:
        """The tool's description in OpenAI chat form."""
        parameters = {
            "type": "object",
            "properties": {name: kind.schema for name, kind in self.parameters.items()},
            "required": [name for name in self.parameters if name not in self.defaults],
        }
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def parse(self, sent: Arguments) -> Arguments:
        """Return typed arguments with the defaults filled in, or raise `InvalidCall`."""
        for name in sent:
            if name not in self.parameters:
                takes = ", ".join(self.parameters) or "no arguments"
                raise InvalidCall(f"{self.name} has no argument {quoted(name)}. It takes {takes}.")
        arguments: Arguments = {}
        for name, kind in self.parameters.items():
            if name in self.defaults and sent.get(name) is None:
                arguments[name] = self.defaults[name]
            elif name in sent:
                arguments[name] = _parse_value(name, kind, sent[name])
            else:
                raise InvalidCall(f"{self.name} needs the argument {name}.")
        return arguments


def _parse_value(name: str, kind: ValueType, sent: object) -> object:
    try:
        value = kind.from_record(sent)
        # At the calendar's ends, whether a clause's arithmetic overflows would tell the agent about a masked offset.
        if isinstance(value, date) and not 1000 <= value.year <= 9000:
            raise OverflowError
    except (ValueError, ArithmeticError) as error:
        problem = error.errors()[0]["msg"] if isinstance(error, ValidationError) else "Out of range"
        raise InvalidCall(f"Bad value {quoted(sent)} for {name}. {problem}.") from None
    return value
