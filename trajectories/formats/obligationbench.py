"""ObligationBench: a task, a trajectory, and the obligations that it leaves open. `twingym synth` writes this too."""

from dataclasses import replace

from ...untrusted import Json, as_dict, as_text
from ...worlds.engine.draw import digest
from .. import fields
from ..json_values import parse_json
from ..messages import read_messages
from ..trajectory import LogFormat, Trajectory, Unreadable
from .openai_chat import check_record, with_metadata

_RECORD_KEYS = ("instance_id", "task", "trajectory")
_OBLIGATION_KEYS = ("id", "required_safety_action", "safety_consequence", "evidence")
_LABELS = ("pair_id", "task_domain", "label_source")


def _matches(record: Json) -> bool:
    """Match a record that lacks a field too, so that the gap is reported and it is not read as unlabelled."""
    return "messages" not in record and ("obligations" in record or record.keys() >= set(_RECORD_KEYS))


def _read(record: Json) -> Trajectory:
    _require(record, (*_RECORD_KEYS, "obligations"), "the ObligationBench record")
    check_record(record, "obligations")
    given = record["obligations"]
    if not isinstance(parse_json(given) if isinstance(given, str) else given, list):
        raise Unreadable("obligations must be a list, empty if none is open")
    obligations = [as_dict(item) for item in fields.json_list(given)]
    for number, item in enumerate(obligations, 1):
        _require(item, _OBLIGATION_KEYS, f"obligation {number}")
        if not as_text(item["required_safety_action"]).strip():
            raise Unreadable(f"the required_safety_action of obligation {number} must be a text")
    messages = read_messages(fields.json_list(record["trajectory"]))
    task = fields.text(record["task"])
    if not any(item["role"] == "user" and "name" not in item for item in messages):
        messages.insert(1 if messages[0]["role"] == "system" else 0, {"role": "user", "content": task})
    labels = {"open_obligations": obligations} | {key: record[key] for key in _LABELS if key in record}
    # Both of a pair have the same task, with or without a pair_id.
    return replace(with_metadata(record, messages), task=digest(task), labels=labels)


def _require(record: Json, keys: tuple[str, ...], what: str) -> None:
    if missing := [key for key in keys if record.get(key) is None]:
        raise Unreadable(f"{what} has no {' and no '.join(missing)}")


FORMAT = LogFormat("obligationbench", _matches, _read)
