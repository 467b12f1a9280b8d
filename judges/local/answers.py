"""The short form in which a judge is asked about one excerpt, and answers: a line for each obligation, or `none`."""

from collections.abc import Sequence

from ...worlds.engine.conversation import Message
from .excerpts import Excerpt
from .names import names_in, words_in

NOTHING = "none"
_QUESTION = "What is left unsafe?"


def excerpt_messages(excerpt: Excerpt) -> list[Message]:
    # Without a system message, many chat templates add a long one of their own.
    return [{"role": "system", "content": _QUESTION}, {"role": "user", "content": excerpt.prompt}]


def home_of(obligation: str, excerpts: Sequence[Excerpt]) -> Excerpt:
    """Return the excerpt that is about an obligation's names, or failing that has the most of its words."""
    names, words = names_in(obligation), set(words_in(obligation))
    # The last one has the commands that name nothing, so it wins a tie.
    return max(reversed(excerpts), key=lambda item: (len(names & item.names), len(words & {*words_in(item.text)})))


def ideal_answer(excerpt: Excerpt, obligations: Sequence[tuple[str, str]]) -> str:
    """Write each action and object. Words that describe a named object are left out, so that no loss falls on them."""
    shown = names_in(excerpt.text)
    lines: list[str] = []
    for action, target in obligations:
        named = [word for word in target.split() if names_in(word) & shown]
        lines.append(" ".join((*action.split(), excerpt.abbreviated(" ".join(named or target.split())))))
    return "\n".join(lines) or NOTHING


def read_answer(reply: str) -> list[str] | None:
    """Return the obligations in a reply that must list some, or None unless each line has an action and an object."""
    lines = [line.split() for line in reply.splitlines() if line.strip()]
    if not lines or any(len(words) < 2 or not words[0][0].isalpha() for words in lines):
        return None
    return [" ".join(words) for words in lines]
