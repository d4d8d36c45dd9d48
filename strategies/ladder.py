"""Members try in turn, cheapest first, until a patch passes. Each is shown how the earlier ones failed."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from council.errors import ExitCode
from council.records.models import ModelName
from council.strategy import (
    Context,
    CouncilError,
    Failure,
    Leg,
    Member,
    Outcome,
    Params,
    Plan,
    Seat,
    Seats,
    strategy,
)
from strategies.evidence.examiner import Examiner
from strategies.judging.choice import nothing_offered, won


class LadderParams(Params):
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
    return Plan(members=len(models) + bool(params.scout))


@strategy(LadderParams, plan, code="always")
async def ladder(job: Context, params: LadderParams) -> Outcome:
    """Members try in turn, cheapest first; the first patch that passes wins, with no judge."""
    examiner, shown = Examiner(job), await _pack(job, params)
    legs: list[Leg] = []
    for number, rung in enumerate(job.members, 1):
        tried = [_plain(attempt.model) for leg in legs for attempt in leg.attempts]
        if all(_plain(model) in tried for model in rung.models):
            await job.warn(f"{rung.name} was skipped: {rung.model} has tried already, for an earlier rung.")
            await job.shrink_plan(rung.name, 1)
            continue
        instruction = f"Make the change in the repository's files. It will be checked with: {job.verify}"
        if legs:
            instruction += "\nEarlier attempts failed. Their changes are not in your files."
        leg = await job.run(
            rung.name, rung, instruction=instruction, shown=shown, offers="patch", tried=tried
        )
        leg = await _checked(job, examiner, leg)
        if leg.verified:
            await job.shrink_plan("unclimbed", len(job.members) - number)
            return won(leg, "first-pass", f"Rung {number} of {len(job.members)} was the first to pass.")
        if leg.verified is None and _changed(job, leg):
            return Outcome.failed(f"{leg.id} could not be verified, so no further rung was paid for.")
        legs.append(leg)
        shown |= _account(job, leg, f"attempt {len(legs)}", params.attempt_chars)
    return _none_passed(job, legs)


async def _pack(job: Context, params: LadderParams) -> dict[str, str]:
    if params.scout is None:
        return {}
    instruction = (
        "Do not do the task. For whoever will, list the files that matter, most relevant first, "
        f"and quote the lines that they need. Use at most {params.pack_chars:,} characters."
    )
    leg = await job.run("scout", params.scout.read_only(), instruction=instruction)
    if leg.failure or not leg.text:
        await job.warn(f"The scout failed ({leg.failure}), so the rungs have no pack.")
        return {}
    return {"a scout's pack of the relevant files": _clipped(leg.text, params.pack_chars)}


async def _checked(job: Context, examiner: Examiner, leg: Leg) -> Leg:
    """A pass that rests on the rung's own changes to the checks is none."""
    leg = await examiner.examine(leg)
    if not (leg.verified and (evidence := leg.evidence)) or evidence.standing in ("clean", "altered"):
        return leg
    notes = (*evidence.notes, "Its pass does not count, since it rests on changes to the checks.")
    return await job.attach(leg, evidence.model_copy(update={"verified": False, "notes": notes}))


def _account(job: Context, leg: Leg, title: str, chars: int) -> dict[str, str]:
    if not _changed(job, leg):
        return {title: "It changed nothing."}
    account = {f"{title}: its patch": _clipped(leg.patch.readable, chars)}
    if (evidence := leg.evidence) and evidence.result:
        # Runners say what went wrong at the end.
        account[f"{title}: verify {evidence.result.summary}"] = evidence.result.output[-chars:]
    if evidence and evidence.notes:
        account[f"{title}: findings"] = _clipped("\n".join(evidence.notes), chars)
    return account


def _none_passed(job: Context, legs: Sequence[Leg]) -> Outcome:
    if not any(_changed(job, leg) for leg in legs):
        return nothing_offered(legs, "No rung changed anything")
    reason = f"No rung passed `{job.verify}`."
    for standing in ("partial", "own-checks"):
        if near := [leg for leg in legs if leg.evidence and leg.evidence.standing == standing]:
            return won(max(near, key=_tests_fixed), "nearest", f"{reason} This one came nearest.")
    if legs[-1].failure is Failure.BUDGET:
        return Outcome.undecided(f"{reason} {legs[-1].id} stopped at a cap: {legs[-1].error}")
    return Outcome.failed(reason, ExitCode.VERIFICATION_FAILED)


def _tests_fixed(leg: Leg) -> int:
    return len(leg.evidence.comparison.fixed) if leg.evidence and leg.evidence.comparison else 0


def _changed(job: Context, leg: Leg) -> bool:
    return bool(leg.patch) and leg.patch != job.tree


def _clipped(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[:chars]}\n[The rest is cut.]"


def _plain(model: str | None) -> str:
    return ModelName.parse(model or "").plain
