"""What every judged strategy is told, and what it sets aside for its judges."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from council.errors import CouncilError, ParamError
from council.records.roster import Member
from council.strategy import Params, Plan, Seat, Seats
from council.text import commas_as_list
from strategies.judging.arbiter import tokens_needed
from strategies.judging.peer_review import planned_reviewers


class JudgedParams(Params):
    """The parameters that every judged strategy has."""

    judge: Annotated[Member | None, Seat()] = None
    """The arbiter as an agent or a member map. Its model is --judge unless it names one."""
    peer_review: bool = False
    """Members also rank each other's candidates, blind, and the judges are told how."""
    judge_runs_code: bool = True
    """The arbiter may run commands on throwaway copies of the patches."""
    weights: Annotated[
        tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...], BeforeValidator(commas_as_list)
    ] = ()
    """One for each --judge, in order, such as 2,1,1. Without them, each judge's consistency decides."""


class UnjudgedParams(Params):
    """The parameters of a strategy that does without a judge unless it is asked for one."""

    review: bool = False
    """Have --judge review the patch against the task before it wins."""

    def _asks_for_judges(self) -> bool:
        return self.review


def review_plan(seats: Seats, members: int) -> Plan:
    """A plan for `members` legs, and each judge's reading of one patch."""
    judges = len(seats.judges)
    return Plan(members=members, arbiters=judges, arbiter_tokens=judges * tokens_needed(seats.task, 1, 0))


def judged_plan(seats: Seats, params: JudgedParams, chars: int, *, hearings: int = 1) -> Plan:
    count = len(seats.members)
    if count < 2:
        raise CouncilError(
            f"A judged job needs at least two members, and this one has {count}. Repeat -m MODEL."
        )
    if params.weights and len(params.weights) != len(seats.judges):
        raise ParamError("weights", f"give one for each of the {len(seats.judges)} judges.")
    arbiters = hearings * len(seats.judges) + (planned_reviewers(count) if params.peer_review else 0)
    return Plan(
        members=count, arbiters=arbiters, arbiter_tokens=arbiters * tokens_needed(seats.task, count, chars)
    )
