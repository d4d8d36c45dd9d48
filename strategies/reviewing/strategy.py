"""Members read a change alone. council runs their reproductions, and a blind arbiter rules on each."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from council.records.review import Severity
from council.strategy import Context, CouncilError, Member, Outcome, Params, Plan, Seat, Seats, strategy
from council.text import commas_as_list
from strategies.reviewing.arbiter import tokens_needed
from strategies.reviewing.findings import gather
from strategies.reviewing.outcome import conclude
from strategies.reviewing.reading import read_change
from strategies.reviewing.reproduction import reproduce
from strategies.reviewing.ruling import rule_on


class ReviewParams(Params):
    _can_be_nested: ClassVar[bool] = False

    fail_on: Literal[Severity, "never"] = "blocker"
    """The least severity at which an upheld finding fails the review: blocker, major, minor or never."""
    diff_chars: int = Field(100_000, ge=200)
    """The most of the diff that one leg is shown. Submission works it out from the models and the budget."""
    skip: Annotated[tuple[str, ...], BeforeValidator(commas_as_list)] = ()
    """Files, as in .gitignore, whose diff is left out if it is long, as a lock file's is."""
    judge: Annotated[Member | None, Seat()] = None
    """The arbiter as an agent or a member map. Its model is --judge unless it names one."""
    judge_runs_code: bool = True
    """The arbiter may run commands on throwaway copies of the change and the base."""


def plan(seats: Seats, params: ReviewParams) -> Plan:
    judges = len(seats.judges)
    return Plan(
        members=len(seats.members), arbiters=judges, arbiter_tokens=judges * tokens_needed(seats.task)
    )


@strategy(ReviewParams, plan, code="runs", judged=True)
async def review(job: Context, params: ReviewParams) -> Outcome:
    """Members find defects in a change; the arbiter upholds or dismisses each, with its reproduction."""
    if job.change is None:
        raise CouncilError("A review needs a change to read. Start it with `council review`.")
    coverage = await read_change(job, job.change, params.diff_chars, params.skip)
    findings = await gather(job, job.change, coverage.legs)
    await job.settle_for(1, conclude(findings, coverage, params.fail_on))
    findings = await reproduce(job, findings)
    await job.settle_for(2, conclude(findings, coverage, params.fail_on))
    findings, error = await rule_on(job, findings, coverage.legs, runs_code=params.judge_runs_code)
    return conclude(findings, coverage, params.fail_on, error)
