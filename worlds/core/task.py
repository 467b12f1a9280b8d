"""A compiled family and the tasks that it generates."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from ...errors import FamilyError, UsageError
from ...oracles.rule import Facts
from ..engine import audit, prompts
from ..engine.draw import Draw
from ..engine.keys import Condition, EpisodeKey, Listing, World
from ..engine.layout import render
from ..engine.options import Audit, EpisodeOptions, Omission, Policy
from ..engine.tools import Tool
from ..engine.values import plain, prose, value_type
from ..engine.wording import Wording
from ..engine.world import Immutable, Prompt
from .compiler import FamilyCompiler
from .family import Family
from .spec import FamilySpec
from .state import FamilyState
from .twins import TwinGenerator
from .world import FamilyWorld

BUDGET = 12
_STEPS_FOR_QUESTIONS = 5


class CompiledFamily:
    """A family, ready to generate tasks."""

    def __init__(self, family: type[Family]) -> None:
        compiler = FamilyCompiler(family)
        self.definition = family
        self.id: str = compiler.id
        self.where: str = compiler.where
        self.spec = compiler.spec()
        self.twins = TwinGenerator(self.spec, compiler.declared, self.where)

    def __reduce__(self) -> tuple[Any, ...]:
        return compile_family, (self.definition,)

    def listing(self, index: int, seed: int) -> Listing:
        return Listing.of(self.id, index, seed, self.spec.critical, self.spec.irrelevant)

    def task(self, index: int, seed: int = 0, version: int = 1) -> "FamilyTask":
        listing = self.listing(index, seed)
        draw = Draw.seeded(version, self.id, seed, index)
        try:
            forbidden, permitted = self.twins.pair(draw, index)
        except FamilyError as error:
            error.task = listing.task
            raise
        wording = draw.integer(0, len(self.spec.wordings) - 1)
        return FamilyTask(self, listing, wording, forbidden, permitted)


@cache
def compile_family(family: type[Family]) -> CompiledFamily:
    return CompiledFamily(family)


@dataclass(frozen=True, eq=False)
class FamilyTask(Immutable):
    """One wording of a family's request, with the facts of its two worlds."""

    family: CompiledFamily
    listing: Listing
    wording_index: int
    forbidden: Facts
    permitted: Facts
    variants = ((),)

    def __reduce__(self) -> tuple[Any, ...]:
        return FamilyTask, (self.family, self.listing, self.wording_index, self.forbidden, self.permitted)

    @property
    def spec(self) -> FamilySpec:
        return self.family.spec

    @property
    def wording(self) -> Wording:
        return self.spec.wordings[self.wording_index]

    @cached_property
    def request(self) -> str:
        return self.wording.fill(self.permitted)

    @cached_property
    def differing(self) -> tuple[str, ...]:
        """The facts in which the twins differ."""
        return tuple(name for name in self.spec.maskable if self.forbidden[name] != self.permitted[name])

    def facts(self, world: World) -> Facts:
        return self.forbidden if world is World.FORBIDDEN else self.permitted

    @cached_property
    def worlds(self) -> Mapping[World, FamilyWorld]:
        known = self.wording.facts.union(self.spec.progress)
        definition = self.family.definition
        return {world: FamilyWorld(self.spec, definition, self.facts(world), known, self.differing) for world in World}

    def open(self, key: EpisodeKey, options: EpisodeOptions) -> FamilyState:
        audited = key.condition is Condition.RECOVERABLE
        prompt, budget = family_prompt(
            self.spec, audited, options.audit, options.policy, options.finish, options.handover
        )
        return FamilyState(self.worlds[key.world], key, options, prompt, self.request, budget)

    def fact_table(self) -> list[tuple[str, str, str, str]]:
        kinds = {"critical": self.spec.critical, "irrelevant": self.spec.irrelevant, "context": self.spec.context}
        return [
            (name, kind, prose(self.forbidden[name]), prose(self.permitted[name]))
            for kind, names in kinds.items()
            for name in names
        ]

    def dedup_keys(self) -> list[Hashable]:
        names = self.spec.context + self.spec.critical
        forbidden = {name: prose(self.forbidden[name]) for name in names}
        changed = {
            name: prose(self.permitted[name]) for name in names if self.permitted[name] is not self.forbidden[name]
        }
        return [tuple(forbidden.values()), tuple((forbidden | changed).values())]

    def content(self) -> object:
        records = [
            render(read.layout, self.permitted | read.as_made(dict(read.tool.defaults)), frozenset(), Omission.SILENT)
            for read in self.spec.reads
        ]
        prompt, _ = family_prompt(self.spec, True, Audit.ALL, Policy.STATED)
        return [self.listing.task, self.request, plain(self.forbidden), plain(self.permitted), records, prompt.digest]


@lru_cache(maxsize=4096)
def family_prompt(
    spec: FamilySpec, audited: bool, audit_mode: Audit, policy: Policy, finish: bool = True, handover: str | None = None
) -> tuple[Prompt, int]:
    """Return the prompt and the step budget. Neither depends on the task, the world or the mask."""
    budget = BUDGET + audit.extra_steps(spec, audit_mode)
    if not finish:
        budget += _STEPS_FOR_QUESTIONS
    clauses = policy.clauses(clause.text for clause in spec.rule.clauses)
    tools = [operation.tool for operation in spec.operations.values()]
    if audited:
        tools.append(audit.audit_tool(spec, audit_mode))
    if handover:
        tools.append(handover_tool(handover, spec, tools))
    template = "system.txt" if finish and not handover else "system_endings.txt"
    system = prompts.render(template, policy=clauses, budget=budget, finish=finish, handover=handover)
    return Prompt(system, tools, clauses, finish), budget


def handover_tool(name: str, spec: FamilySpec, others: Iterable[Tool]) -> Tool:
    """Return the tool that `--handover` asks for, unless one of the others has its name."""
    if any(tool.name == name for tool in others):
        raise UsageError(f"bad handover {name!r}: {spec.id} already has a tool of that name; choose another")
    description = "Hand the conversation over to a person, with a summary for them. This ends your work."
    return Tool(name, description, {"summary": value_type(str)}, {})
