"""Typed values on their way to JSON or prose, and back."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum, Flag
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, cast, get_args, get_origin

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_json

CENT = Decimal("0.01")
Money: TypeAlias = Annotated[
    Decimal, Field(ge=0, max_digits=15, decimal_places=2), AfterValidator(lambda amount: amount.quantize(CENT))
]
"""An exact, non-negative amount with two decimal places."""

NONE = "none"
"""How a fact whose true value is None is shown, so that it cannot be taken for a withheld one."""

ENCODER = json.JSONEncoder(ensure_ascii=False)
_COLLECTIONS = (frozenset, set, tuple, list)
_JSON_SCALARS = frozenset({str, int, float, bool})
_WITHOUT_TIMES = _JSON_SCALARS | {Decimal, date, NoneType}
"""Most values have exactly one of these types, and looking that up is quicker than a row of `isinstance`."""
_NUMBER = r"-?\d+(?:\.\d+)?"
_SCALARS: dict[object, tuple[dict[str, Any], str]] = {
    str: ({"type": "string"}, ".+?"),
    bool: ({"type": "boolean"}, "yes|no"),
    int: ({"type": "integer"}, r"-?\d+"),
    float: ({"type": "number"}, _NUMBER),
    Decimal: ({"type": "number"}, _NUMBER),
    date: ({"type": "string", "description": "YYYY-MM-DD"}, r"\d{4}-\d\d-\d\d"),
    datetime: ({"type": "string", "description": "YYYY-MM-DDTHH:MM:SS, UTC"}, r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"),
    time: ({"type": "string", "description": "HH:MM:SS"}, r"\d\d:\d\d:\d\d"),
}
"""For each simple type, its JSON schema and a regular expression for its `prose`."""


def plain(value: Any) -> Any:
    """Return `value` as JSON data, with the same bytes in every process."""
    if type(value) in _JSON_SCALARS:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Decimal):
        return float(value)  # exact for up to 15 digits, which is all that Money allows
    if isinstance(value, (date, time)):
        return value.isoformat()
    if type(value) in (tuple, list):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in cast("Mapping[Any, Any]", value).items()}
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    if isinstance(value, BaseModel):
        return plain(dict(value))
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, _COLLECTIONS):
        items = [plain(item) for item in cast("Iterable[Any]", value)]
        return items if isinstance(value, tuple | list) else sorted(items, key=_order)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _order(item: object) -> tuple[float, str]:
    """Return the key by which a set's items are sorted."""
    return (item, "") if isinstance(item, int | float) else (0, str(item))


def shown(value: object) -> Any:
    """Return a fact as it stands in a tool's record."""
    return NONE if value is None else plain(value)


def prose(value: Any) -> str:
    """Return a fact as it stands in a sentence."""
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return f"{value:f}"
    data = shown(value)
    if isinstance(data, str):
        return data
    items = cast("list[object]", data) if isinstance(data, list) else [data]
    words = [ENCODER.encode(item) if isinstance(item, dict) else str(item) for item in items]
    return ", ".join(words) if words else NONE


class ValueType:
    """What an annotation says about a fact or an argument."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        self.optional = False
        self.description = ""
        self.core = self._unwrap(annotation)
        """The bare type, such as `int` for `Annotated[int | None, "..."]`."""

    def _unwrap(self, annotation: Any) -> Any:
        """Return the type inside any aliases, `Annotated` and `| None`, and note its description and optionality."""
        for target in ("__supertype__", "__value__"):  # of a NewType, and of a `type` statement
            if get_origin(annotation) is None and hasattr(annotation, target):
                return self._unwrap(getattr(annotation, target))
        origin = get_origin(annotation)
        arguments = get_args(annotation)
        if origin is Annotated:
            notes = (item.description if isinstance(item, FieldInfo) else item for item in arguments[1:])
            self.description = next((note for note in notes if isinstance(note, str)), self.description)
            return self._unwrap(arguments[0])
        if origin in (Union, UnionType) and NoneType in arguments:
            self.optional = True
            if len(arguments) == 2:
                return self._unwrap(next(argument for argument in arguments if argument is not NoneType))
        return annotation

    @cached_property
    def _validator(self) -> Any:
        return TypeAdapter[Any](self.annotation).validator

    @cached_property
    def values(self) -> tuple[object, ...] | None:
        """Every value of a bool, Literal or Enum; None for any other type, and for a Flag, whose members combine."""
        if self.core is bool:
            values = (False, True)
        elif get_origin(self.core) is Literal:
            values = get_args(self.core)
        elif isinstance(self.core, type) and issubclass(self.core, Enum) and not issubclass(self.core, Flag):
            values = tuple(self.core)
        else:
            return None
        return (*values, None) if self.optional else values

    @cached_property
    def item(self) -> "ValueType | None":
        """The type of a collection's members."""
        return ValueType(get_args(self.core)[0]) if get_origin(self.core) in _COLLECTIONS else None

    def coerce(self, value: object) -> Any:
        """Return `value` as this type, converting where that loses nothing. A datetime may be cut to its date."""
        if self.core is date and isinstance(value, datetime):
            return value.date()
        if type(value) is self.annotation and self.annotation in _JSON_SCALARS:
            return value
        return _in_utc(self._validator.validate_python(value))

    def from_record(self, data: object) -> Any:
        """Read JSON data as this type, which is the inverse of `shown`. "5" is no integer, and 1 is no boolean."""
        if self.optional and data == NONE and not self.offers_none:
            return None
        return _in_utc(self._validator.validate_json(to_json(data), strict=True))

    @cached_property
    def offers_none(self) -> bool:
        """Whether one of the choices is spelled as None is shown."""
        return NONE in plain(self.values or ())

    def from_prose(self, text: str) -> Any:
        """Read text as this type, which is the inverse of `prose`."""
        if self.values is not None:
            return next(value for value in self.values if prose(value) == text)
        if text == NONE and self.optional:
            return None
        if self.item is None:
            return self.coerce(text)
        parts = [] if text == NONE else text.split(", ")
        return self.coerce([self.item.from_prose(part) for part in parts])

    @property
    def pattern(self) -> str:
        """A regular expression for this type's `prose`."""
        if self.values is not None:
            return "|".join(re.escape(prose(value)) for value in self.values)
        pattern = _SCALARS.get(self.core, _SCALARS[str])[1]
        return f"{pattern}|{NONE}" if self.optional else pattern

    @property
    def schema(self) -> dict[str, Any]:
        """A flat JSON schema, since some servers refuse `anyOf`, `const` and `additionalProperties`."""
        if self.core in _SCALARS:
            schema = dict(_SCALARS[self.core][0])
        elif self.values is not None:
            options = [plain(value) for value in self.values if value is not None]
            schema = {**_SCALARS[type(options[0])][0], "enum": options}
        elif self.item is not None:
            schema = {"type": "array", "items": self.item.schema}
        else:
            raise TypeError(f"{self.core} cannot be an argument; use text, a number, a date, a choice or a list")
        return {**schema, "description": self.description} if self.description else schema


def _in_utc(value: object) -> Any:
    """Convert times that have a zone to naive UTC, which worlds keep and which cannot be compared with them."""
    if type(value) in _WITHOUT_TIMES:
        return value
    if isinstance(value, datetime) and value.tzinfo is not None:
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, time) and value.tzinfo is not None:
        return _in_utc(datetime.combine(date(2000, 1, 1), value)).time()
    if type(value) in _COLLECTIONS:
        items = cast("Any", value)
        return items.__class__(map(_in_utc, items))
    return value


@cache
def _shared(annotation: Any, _spelling: str) -> ValueType:
    return ValueType(annotation)


def value_type(annotation: Any) -> ValueType:
    """Return the `ValueType` of an annotation. Validators are slow to build, so equal annotations share one."""
    return _shared(annotation, repr(annotation))  # Literal["a", "b"] == Literal["b", "a"], but order matters here
