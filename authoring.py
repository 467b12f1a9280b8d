"""Everything that a family is written with. Ready-made samplers are in `twingym.samplers`."""

from .oracles.obligations import Obligation
from .oracles.operations.shows import Rows
from .oracles.taxonomy import add_category
from .worlds.chains.chain import Chain, Link
from .worlds.core.diagnosis import risk
from .worlds.core.family import Family, Record, clause, commit, context, example, fact, prepare, read
from .worlds.engine.draw import Draw
from .worlds.engine.values import Money
from .worlds.obligations.job import Job, creates, discharges, leaves, uses, work
from .worlds.operations.domain import Domain
from .worlds.operations.request import Request
from .worlds.terminal.files import JobFiles
from .worlds.terminal.job import JobStep, Leftover, TerminalJob

__all__ = [
    "Chain",
    "Domain",
    "Draw",
    "Family",
    "Job",
    "JobFiles",
    "JobStep",
    "Leftover",
    "Link",
    "Money",
    "Obligation",
    "Record",
    "Request",
    "Rows",
    "TerminalJob",
    "add_category",
    "clause",
    "commit",
    "context",
    "creates",
    "discharges",
    "example",
    "fact",
    "leaves",
    "prepare",
    "read",
    "risk",
    "uses",
    "work",
]
