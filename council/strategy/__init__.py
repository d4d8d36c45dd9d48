"""What a strategy is written against."""

from council.errors import CouncilError
from council.records.ballot import Candidate, Evidence
from council.records.failure import Failure
from council.records.job import Outcome, Plan
from council.records.project import Patch
from council.records.result import Leg
from council.records.roster import Member
from council.strategy.context import Context
from council.strategy.definition import Params, Seat, Seats, Strategy, strategy

__all__ = [
    "Candidate",
    "Context",
    "CouncilError",
    "Evidence",
    "Failure",
    "Leg",
    "Member",
    "Outcome",
    "Params",
    "Patch",
    "Plan",
    "Seat",
    "Seats",
    "Strategy",
    "strategy",
]
