"""Turning a strategy's candidates into its outcome."""

from collections.abc import Sequence

from council.errors import CouncilError, ExitCode
from council.records.ballot import Candidate
from council.records.failure import Failure
from council.records.result import Leg
from council.strategy import Context, Outcome, Plan, Seats
from strategies.judging.arbiter import tokens_needed
from strategies.judging.masking import name_masker


def judged_plan(seats: Seats, chars: int) -> Plan:
    count = len(seats.members)
    if count < 2:
        raise CouncilError(
            f"A judged job needs at least two members, and this one has {count}. Repeat -m MODEL."
        )
    if len(seats.judges) > 1:
        raise CouncilError("Give one --judge.")
    return Plan(members=count, arbiters=1, arbiter_tokens=tokens_needed(seats.task, count, chars))


def nothing_offered(legs: Sequence[Leg], what: str) -> Outcome:
    failed = [leg for leg in legs if leg.failure]
    reason = (
        f"{what}. {failed[0].id} failed ({failed[0].failure}): {failed[0].error}" if failed else f"{what}."
    )
    if all(leg.failure is Failure.BUDGET for leg in legs):
        return Outcome.undecided(reason)
    return Outcome.failed(reason)


async def choose(job: Context, candidates: Sequence[Leg], legs: Sequence[Leg], chars: int) -> Outcome:
    """The winner among `candidates`, which are some of `legs`."""
    if len(candidates) == 1:
        return _won(
            candidates[0], "only-candidate", "It was the only candidate, so no judge was asked.", candidates
        )
    alike: dict[str | None, list[Leg]] = {}
    for leg in candidates:
        alike.setdefault(leg.answer, []).append(leg)
    if len(alike) == 1:
        reason = f"All {len(candidates)} candidates were the same, so no judge was asked."
        return _won(candidates[0], "agreement", reason, candidates)

    judge = job.judges[0]
    models = [attempt.model for leg in legs for attempt in leg.attempts]
    mask = name_masker(models, [leg.id for leg in legs])
    entries = [
        Candidate(leg=leg.id, patch=leg.patch, facts=_facts(leg))
        if leg.patch
        else Candidate(leg=leg.id, text=mask(leg.text or ""))
        for leg, *_ in alike.values()
    ]
    arbiter = await job.arbitrate(judge.name, judge, entries, chars=chars)
    if arbiter.verdict is None:
        return Outcome.undecided(f"The arbiter gave no verdict ({arbiter.failure}): {arbiter.error}")

    finalists = [leg for leg in candidates if leg.id in arbiter.verdict.finalists]
    if len(finalists) == 1:
        return _won(finalists[0], "judge", arbiter.verdict.reason, candidates)
    reason = f"The judge did not separate {len(finalists)} candidates. {arbiter.verdict.reason}"
    if not all(leg.verified for leg in finalists):
        return Outcome.undecided(reason)
    smallest = min(
        finalists,
        key=lambda leg: (sum(f.added + f.removed for f in leg.files), len(leg.patch.text), leg.patch.text),
    )
    return _won(
        smallest, "smallest-patch", f"{reason} All passed verification; this is the smallest.", candidates
    )


def _facts(leg: Leg) -> tuple[str, ...]:
    checked = "It passed the verify command." if leg.verified else "No command was run on it."
    return (checked, "Its author was stopped before finishing.") if leg.failure else (checked,)


def _won(winner: Leg, decided_by: str, reason: str, candidates: Sequence[Leg]) -> Outcome:
    if winner.patch and not winner.verified:
        reason += " The patch is untested: no --verify was given."
    if winner.failure:
        reason += f" Its member stopped early ({winner.failure})."
    return Outcome(
        status="done",
        exit_code=ExitCode.DONE,
        reason=reason,
        answer=winner.answer,
        patch=winner.patch or None,
        winner=winner.id,
        decided_by=decided_by,
        ranking=(winner.id, *(leg.id for leg in candidates if leg is not winner)),
    )
