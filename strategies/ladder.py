"""Members try in turn, cheapest first, until a patch passes. Each is shown how the earlier ones failed."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from council.errors import ExitCode
from council.records.leg import Commentary
from council.records.models import ModelName
from council.strategy import (
    Context,
    CouncilError,
    Failure,
    Leg,
    Member,
    Outcome,
    Plan,
    Seat,
    Seats,
    strategy,
)
from council.text import clip_end
from strategies.evidence.changes import has_changes
from strategies.judging.choice import ALONE, nothing_offered
from strategies.judging.plan import UnjudgedParams, review_plan
from strategies.selection import policy
from strategies.selection.selector import Selector


class LadderParams(UnjudgedParams):
    scout: Annotated[Member | None, Seat()] = None
    """Reads the repository first, and writes a pack of the relevant files for every rung."""
    pack_chars: int = Field(12_000, ge=200)
    """The most of the scout's pack that a rung is shown."""
    attempt_chars: int = Field(6000, ge=200)
    """The most that a rung is shown of each earlier patch, and of each verify output."""


def plan(seats: Seats, params: LadderParams) -> Plan:
    if not seats.verify:
        raise CouncilError("ladder climbs when the verify command fails. Add --verify CMD.")
    models = [_plain(rung.model) for rung in seats.members]
    if repeated := next((model for model in models if models.count(model) > 1), None):
        raise CouncilError(
            f"ladder never tries the same model twice, and {repeated} is on two rungs. Drop one."
        )
    # Every rung is planned, so that the cheap ones cannot spend what the last will need.
    return review_plan(seats, members=len(models) + bool(params.scout))


@strategy(LadderParams, plan, code="always")
async def ladder(job: Context, params: LadderParams) -> Outcome:
    """Members try in turn, cheapest first; the first patch that passes wins."""
    return await climb(job, params, Selector(job, review=params.review))


async def climb(job: Context, params: LadderParams, selector: Selector) -> Outcome:
    shown = await _pack(job, params)
    await job.start_baseline()  # Rungs are told how it fails.
    climbed: list[tuple[Leg, Outcome]] = []
    for number, rung in enumerate(job.members, 1):
        tried = [_plain(attempt.model) for leg, _ in climbed for attempt in leg.attempts]
        if all(_plain(model) in tried for model in rung.models):
            await job.warn(f"{rung.name} was skipped: {rung.model} has tried already, for an earlier rung.")
            await job.shrink_plan(rung.name, 1)
            continue
        instruction = selector.instruction()
        if climbed:
            instruction += "\nEarlier attempts failed. Their changes are not in your files."
        leg = await job.run(
            rung.name, rung, instruction=instruction, shown=shown, offers="patch", tried=tried
        )
        leg = await selector.examine(leg)
        if leg.verified is None and has_changes(job.tree, leg.patch):
            return Outcome.failed(f"{leg.id} could not be verified, so no further rung was paid for.")
        outcome = await selector.select([leg], key=rung.name)
        if outcome.status == "done" or selector.unheard:
            await job.shrink_plan("unclimbed", len(job.members) - number)
            why = f"Rung {number} of {len(job.members)} was the first to pass."
            return _retold(outcome, "first-pass", why)
        leg = selector.examiner.latest(leg.id)
        climbed.append((leg, outcome))
        shown |= _account(job, leg, f"attempt {len(climbed)}", params.attempt_chars, selector.objections)
    return _none_passed(job, climbed)


async def _pack(job: Context, params: LadderParams) -> dict[str, str]:
    if params.scout is None:
        return {}
    instruction = (
        "Do not do the task. For whoever will, list the files that matter, most relevant first, "
        f"and quote the lines that they need. Use at most {params.pack_chars:,} characters."
    )
    scout = params.scout.read_only().model_copy(update={"competes": False})
    leg = await job.run("scout", scout, instruction=instruction)
    if leg.failure or not leg.text:
        await job.warn(f"The scout failed ({leg.failure}), so the rungs have no pack.")
        return {}
    return {"a scout's pack of the relevant files": _clipped(leg.text, params.pack_chars)}


def _account(job: Context, leg: Leg, title: str, chars: int, objections: str) -> dict[str, str]:
    if not has_changes(job.tree, leg.patch):
        return {title: Commentary("It changed nothing.")}
    account = {f"{title}: its patch": _clipped(leg.patch.readable, chars)}
    if (evidence := leg.evidence) and evidence.result:
        # Runners say what went wrong at the end.
        account[f"{title}: verify {evidence.result.summary}"] = evidence.result.output[-chars:]
    if evidence and evidence.notes:
        account[f"{title}: findings"] = Commentary(_clipped("\n".join(evidence.notes), chars))
    if objections:
        account[f"{title}: why the judge refused it"] = _clipped(objections, chars)
    return account


def _none_passed(job: Context, climbed: Sequence[tuple[Leg, Outcome]]) -> Outcome:
    legs = [leg for leg, _ in climbed]
    if not any(has_changes(job.tree, leg.patch) for leg in legs):
        return nothing_offered(legs, "No rung changed anything")
    reason = f"No rung passed `{job.verify}`."
    if near := [(leg, outcome) for leg, outcome in climbed if outcome.winner]:
        _, outcome = min(near, key=lambda each: (policy.rank(each[0].evidence), -_tests_fixed(each[0])))
        return _retold(outcome, "nearest", "No rung succeeded, and this one came nearest.")
    if undecided := [outcome for leg, outcome in climbed if leg.verified and outcome.status == "undecided"]:
        return undecided[-1]
    if legs[-1].failure is Failure.BUDGET:
        return Outcome.undecided(f"{reason} {legs[-1].id} stopped at a cap: {legs[-1].error}")
    gutted = [outcome.reason for leg, outcome in climbed if leg.verified]
    return Outcome.failed(
        " ".join(["No rung succeeded.", *gutted]) if gutted else reason, ExitCode.VERIFICATION_FAILED
    )


def _retold(outcome: Outcome, decided_by: str, why: str) -> Outcome:
    """A rung is selected as if it were alone, which it is not."""
    if not outcome.winner:
        return outcome
    reason = f"{why} {outcome.reason.removeprefix(ALONE).lstrip()}"
    return outcome.model_copy(update={"decided_by": decided_by, "reason": reason})


def _tests_fixed(leg: Leg) -> int:
    return len(leg.evidence.comparison.fixed) if leg.evidence and leg.evidence.comparison else 0


def _clipped(text: str, chars: int) -> str:
    """As `clip_end`, but with the mark that stored ladders were shown, and that their digests cover."""
    return clip_end(text, chars, mark="[The rest is cut.]")


def _plain(model: str | None) -> str:
    return ModelName.parse(model or "").plain
