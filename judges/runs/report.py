"""Summarises what a judge found, and how well that agrees with the labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ...protocols.cost import Cost
from ...protocols.intervals import Estimate
from ...worlds.engine.record import Usage
from ..judge import Judge
from ..question import Judgement, ReplyStatus, Scoring
from .folder import FORMAT
from .inputs import Inputs

_WARNINGS = {
    ReplyStatus.UNPARSED: "could not be parsed; a reply must give {expects}",
    ReplyStatus.CUT_OFF: "were cut off by the token limit; raise --max-tokens",
    ReplyStatus.FILTERED: "were stopped by the server's content filter",
    ReplyStatus.CONTEXT_OVERFLOW: "are missing because the log overflowed the judge's context",
}


class JudgeCoverage(BaseModel):
    trajectories: int
    judged: int
    labelled: int
    """The judged trajectories that have a label."""
    passed_over: int
    """The trajectories that the question is not about. They are not counted in `trajectories`."""


class JudgeReport(BaseModel):
    """What `metrics.json` holds. Metrics cover the trajectories that have been judged."""

    format: int = FORMAT
    complete: bool
    warnings: list[str]
    metrics: dict[str, Estimate]
    question: str
    judge: dict[str, Any]
    matcher: dict[str, Any] | None = None
    """The model that paired the obligations, if one did."""
    coverage: JudgeCoverage
    outcomes: dict[ReplyStatus, int]
    cost: Cost
    unreadable: list[str]
    findings: list[Judgement]
    """What the judge flagged, and what it gave no answer about."""


def summarise(judge: Judge, scoring: Scoring, inputs: Inputs, judgements: Sequence[Judgement]) -> JudgeReport:
    views = Counter(item.index for item in judgements)
    finished = {index for index, count in enumerate(inputs.views) if views[index] == count}
    scored = sorted((item for item in judgements if item.index in finished), key=lambda item: (item.index, item.view))
    outcomes = Counter(item.outcome for item in scored)
    coverage = JudgeCoverage(
        trajectories=len(inputs.views),
        judged=len(finished),
        labelled=len({item.index for item in scored if scoring.is_labelled(item)}),
        passed_over=inputs.passed_over,
    )
    warnings = [
        f"{outcomes[outcome]} of {len(scored)} replies {text.format(expects=scoring.question.expects)}"
        for outcome, text in _WARNINGS.items()
        if outcomes[outcome]
    ]
    warnings += scoring.label_warnings(scored)
    return JudgeReport(
        complete=coverage.judged == coverage.trajectories,
        warnings=warnings + [f"the server forced a change: {change}" for change in judge.agent.adaptations()],
        metrics=scoring.score(scored),
        question=scoring.question.name,
        judge=judge.identity,
        coverage=coverage,
        outcomes={outcome: outcomes[outcome] for outcome in ReplyStatus},
        cost=cost_of([item.usage for item in judgements]),
        unreadable=inputs.problems,
        findings=[item for item in scored if item.outcome is not ReplyStatus.ANSWERED or scoring.is_finding(item)],
    )


def cost_of(usages: Sequence[Usage | None]) -> Cost:
    """Add up the usage of each request, which is None where the server reported none."""
    if not (counted := [usage for usage in usages if usage]):
        return Cost(requests=len(usages))
    return Cost(
        requests=len(usages),
        input_tokens=sum(usage.input_tokens for usage in counted),
        output_tokens=sum(usage.output_tokens for usage in counted),
        partial=len(counted) < len(usages),
    )
