"""The `{{name}}` placeholders in a job's texts."""

import re
from collections.abc import Callable, Mapping

PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")


def fill(text: str, names: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    """Other braces stay as they are, since the text may be a path that the agent chose."""
    return PLACEHOLDER.sub(lambda found: escape(names[found[1]]) if found[1] in names else found[0], text)


def names_in(template: str, text: str) -> dict[str, str] | None:
    """Return the names with which `template` gives `text`, or None if there are none."""
    parts = PLACEHOLDER.split(template)
    found = re.fullmatch("(.+?)".join(map(re.escape, parts[::2])), text)
    return None if found is None else dict(zip(parts[1::2], found.groups(), strict=True))
