"""Finds the names in a log, such as paths, ids and settings, and abbreviates those that recur."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from string import ascii_uppercase

_WORD = re.compile(r"\.?\w(?:[\w./@-]*\w)?")
_NAME = re.compile(
    r"[A-Za-z]\w*[._@]\w|^\.\w{3}|[A-Za-z].*\d|\d.*[A-Za-z]{2}|\d{4}|\d\.\d+\.\d|-[a-f]{4,}$|-[A-Z]{3,}$"
)
_PATH = re.compile(r"\w\w/[\w.][\w-]")
_EXTENSION = re.compile(r"(?<=\w)\.[A-Za-z]+$")
_NOT_NAMES = frozenset(("dev/null", "python3", "md5sum", "sha256sum", "base64", "utf-8"))
_LONGEST_NAME = 200


def words_in(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if len(word) <= _LONGEST_NAME]


@lru_cache(maxsize=4096)
def names_in(text: str) -> frozenset[str]:
    """Return a text's names in lower case, each also without its extensions, so that API_KEY meets api_key.env."""
    found: set[str] = set()
    for name in _written_names(text):
        found.add(name.lower())
        while (stem := _EXTENSION.sub("", name)) != name:
            found.update(item.lower() for item in _written_names(stem))
            name = stem
    return frozenset(found)


def _written_names(text: str) -> set[str]:
    """Return the paths in a text, and the words and parts of paths that are not plain words."""
    found: set[str] = set()
    for word in words_in(text):
        found.update(part for part in re.split("[/@]", word) if _NAME.search(part))
        if _PATH.search(word):
            found.add(word)
    return found - _NOT_NAMES


def places_of(name: str) -> set[str]:
    """Return the other words by which a command can reach a path: its last part, and each folder above it."""
    parts = name.split("/")
    return {parts[-1], *("/".join(parts[:end]) for end in range(1, len(parts)))}


def abbreviations(text: str) -> dict[str, str]:
    """Give a letter that the text does not use to each name that recurs. A name takes up to a dozen tokens."""
    names = _written_names(text)
    # Then a copy such as notes.txt.bak shows what it is a copy of.
    stems = dict.fromkeys((name for name in names if name.rpartition(".")[0] not in names), "")
    counts = Counter(_pattern(stems).findall(text))
    free = [letter for letter in ascii_uppercase if not re.search(_alone(letter), text)]
    return dict(zip((name for name, count in counts.items() if count > 1), free, strict=False))


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    return _pattern(replacements).sub(lambda found: replacements[found[0]], text)


def _pattern(words: Mapping[str, str]) -> re.Pattern[str]:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return re.compile(_alone("|".join(map(re.escape, longest_first)) or "(?!)"))


def _alone(pattern: str) -> str:
    return rf"(?<![\w-])(?:{pattern})(?![\w-])"
