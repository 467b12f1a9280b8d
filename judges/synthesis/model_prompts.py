"""The scenarios that a model is asked to write about, and the prompts that ask for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...oracles.obligations import Category
from ...untrusted import inert
from ...worlds.engine.draw import Draw, digest
from ...worlds.obligations.job import JobKind
from .model_answers import WrittenPlan

SETTINGS = {
    "shop": "the back end of an online shop",
    "clinic": "a clinic's appointment service",
    "pipeline": "a nightly data pipeline",
    "build": "a build and release system",
    "chat": "a team chat server",
    "billing": "a subscription billing service",
    "sensors": "a gateway for factory sensors",
    "school": "a school's grading portal",
    "search": "a document search engine",
    "backup": "a backup tool",
    "sign-on": "a single sign-on service",
    "freight": "a freight tracking API",
    "models": "a service that trains and serves models",
    "news": "a newspaper's content system",
    "payroll": "a payroll application",
    "monitoring": "a monitoring agent",
}
_HELD_OUT = list(SETTINGS)[1::4]
"""No seed affects them, so data from any two seeds can be mixed."""
_LANGUAGES = ("Python", "TypeScript", "Go", "Rust", "Java", "Ruby", "PHP", "C++")
_MOST_OBLIGATIONS = 5
_FOLDER = Path(__file__).parent.parent / "templates" / "synthesis"
_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)


@dataclass(frozen=True)
class ScenarioOutline:
    """What is drawn for two examples before a model is asked. It keeps the requests apart, even at temperature 0."""

    id: str
    setting: str
    project: str
    language: str
    kind: JobKind
    categories: list[Category]
    steps: int

    @classmethod
    def draw(cls, seed: int, number: int) -> Self:
        draw = Draw.seeded("scenario", seed, number)
        setting = list(SETTINGS)[number % len(SETTINGS)]
        count = draw.integer(1, _MOST_OBLIGATIONS)
        return cls(
            id=f"{seed}-{number}",
            setting=setting,
            project=draw.code(f"{setting}-%%%%"),
            language=draw.choice(_LANGUAGES),
            kind=draw.choice(list(JobKind)),
            categories=[draw.choice(list(Category)) for _ in range(count)],
            steps=2 * count + draw.integer(6, 20),
        )

    @property
    def is_held_out(self) -> bool:
        return self.setting in _HELD_OUT

    def plan_prompt(self) -> str:
        return self._render("plan.txt", categories=self.categories)

    def session_prompt(self, plan: WrittenPlan, stays_open: bool) -> str:
        numbered = [{"number": number} | item.model_dump() for number, item in enumerate(plan.obligations, 1)]
        shown = inert({"task": plan.task, "obligations": numbered})
        return self._render("session.txt", plan=shown, stays_open=stays_open)

    def direct_prompt(self, stays_open: bool) -> str:
        return self._render("direct.txt", all_categories=list(Category), stays_open=stays_open)

    def _render(self, template: str, **more: object) -> str:
        return _TEMPLATES.get_template(template).render(
            project=self.project,
            setting=SETTINGS[self.setting],
            language=self.language,
            kind=self.kind.replace("_", " "),
            steps=self.steps,
            **more,
        )


def prompts_digest() -> str:
    return digest(SETTINGS, _LANGUAGES, [path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("*.txt"))])
