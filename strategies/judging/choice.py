"""Turning a strategy's candidates into its outcome."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from council.errors import ExitCode
from council.records.ballot import Candidate, JudgeVote, Judging, Verdict
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.result import Leg
from council.strategy import Context, Outcome
from strategies.evidence.wording import counted
from strategies.judging import panel
from strategies.judging.entries import alike, entries
from strategies.judging.peer_review import review_by_peers, with_standing
from strategies.judging.plan import JudgedParams


@dataclass(frozen=True)
class _Vote:
    leg: str
    verdict: Verdict
    weight: float


def nothing_offered(legs: Sequence[Leg], what: str) -> Outcome:
    failed = [leg for leg in legs if leg.failure]
    reason = (
        f"{what}. {failed[0].id} failed ({failed[0].failure}): {failed[0].error}" if failed else f"{what}."
    )
    if all(leg.failure is Failure.BUDGET for leg in legs):
        return Outcome.undecided(reason)
    return Outcome.failed(reason)


def won(winner: Leg, decided_by: str, reason: str) -> Outcome:
    """A patch that fails is handed over, but for a person to decide on: no script takes it for a pass."""
    fails = bool(winner.patch) and winner.verified is False
    if winner.patch and winner.verified is None:
        reason += " The patch is untested: no --verify command was run on it."
    if fails:
        reason += f" {_short_of_a_pass(winner)}"
    if winner.evidence and winner.evidence.flaky:
        reason += " It passed only on a retry."
    if winner.evidence and winner.evidence.flags:
        reason += f" Flagged: {' '.join(winner.evidence.flags)}"
    if winner.failure:
        reason += f" Its member stopped early ({winner.failure})."
    return Outcome(
        status="undecided" if fails else "done",
        exit_code=ExitCode.NEEDS_PERSON if fails else ExitCode.DONE,
        reason=reason,
        answer=winner.answer,
        patch=winner.patch or None,
        winner=winner.id,
        decided_by=decided_by,
        ranking=(winner.id,),
    )


def _short_of_a_pass(leg: Leg) -> str:
    if leg.evidence and leg.evidence.standing == "own-checks":
        return "Whether the task calls for its changes to the checks was not shown."
    if not (leg.evidence and leg.evidence.standing == "partial" and (tests := leg.evidence.comparison)):
        return "The verify command still fails with it."
    return (
        f"The verify command still fails with it. It fixes {counted(tests.fixed)} and breaks none that "
        f"ran, but leaves {counted(tests.still_failing)} failing as on the base. "
        "Whether those belong to the task was not shown."
    )


async def choose(
    job: Context, candidates: Sequence[Leg], legs: Sequence[Leg], params: JudgedParams, chars: int
) -> Outcome:
    """The winner among `candidates`, which are some of `legs`: one for each member, in order."""
    groups = alike(candidates)
    if len(candidates) == 1:
        return won(candidates[0], "only-candidate", "It was the only candidate, so no judge was asked.")
    if len(groups) == 1:
        reason = f"All {len(candidates)} candidates were the same, so no judge was asked."
        return _ranked(won(groups[0][0], "agreement", reason), groups, {})

    ballot = entries(groups, legs, job.members)
    if params.peer_review:
        stands_for = {leg.id: group[0].id for group in groups for leg in group}
        reviewers = [
            (member, stands_for.get(leg.id, ""))
            for member, leg in zip(job.members, legs, strict=True)
            if not leg.failure
        ]
        by_peers = await review_by_peers(job, ballot, reviewers, chars)
        ballot = [with_standing(each, by_peers.get(each.leg)) for each in ballot]

    votes, failed = await _hear_judges(job, ballot, _models(legs), params.weights, chars)
    if not votes:
        return Outcome.undecided(f"The arbiter gave no verdict ({failed[0].failure}): {failed[0].error}")
    for leg in failed:
        await job.warn(f"{leg.id} gave no verdict ({leg.failure}), so the other judges decided.")
    leading = panel.leaders((vote.verdict.finalists, vote.weight) for vote in votes)
    outcome = _decide([leg for leg in candidates if leg.id in leading], votes)
    standings = panel.standings(each for vote in votes for each in vote.verdict.judgments)
    return _ranked(outcome.model_copy(update={"judging": _judging(outcome.winner, votes)}), groups, standings)


async def _hear_judges(
    job: Context, ballot: Sequence[Candidate], competing: set[str], given: Sequence[float], chars: int
) -> tuple[list[_Vote], list[Leg]]:
    legs = await asyncio.gather(
        *(job.arbitrate(judge.name, judge, ballot, chars=chars) for judge in job.judges)
    )
    for model in sorted(_models(legs) & competing):
        await job.warn(f"{model} both competes and judges, and models tend to prefer their own work.")
    heard = [(seat, leg, leg.verdict) for seat, leg in enumerate(legs) if leg.verdict]
    if given or len(heard) < 2:
        weights = [given[seat] if given else 1.0 for seat, _, _ in heard]
    else:
        weights = panel.weights(
            await job.consistency("consistency", [leg.attempts[-1].model for _, leg, _ in heard])
        )
    votes = [_Vote(leg.id, verdict, weight) for (_, leg, verdict), weight in zip(heard, weights, strict=True)]
    return votes, [leg for leg in legs if not leg.verdict]


def _models(legs: Sequence[Leg]) -> set[str]:
    """Those that the legs ended on, which a chain or a recovery may have chosen."""
    return {ModelName.parse(leg.attempts[-1].model).plain for leg in legs if leg.attempts}


def _decide(finalists: Sequence[Leg], votes: Sequence[_Vote]) -> Outcome:
    chosen_outright = [vote for vote in votes if vote.verdict.finalists == (finalists[0].id,)]
    if len(finalists) == 1:
        if not chosen_outright:
            return won(
                finalists[0], "judge", "No judge chose it outright, but it was the one they least ruled out."
            )
        return won(finalists[0], "judge", max(chosen_outright, key=lambda vote: vote.weight).verdict.reason)

    reason = f"The judges did not separate {len(finalists)} candidates."
    if len(votes) == 1:
        reason = f"The judge did not separate {len(finalists)} candidates. {votes[0].verdict.reason}"
    if not all(leg.verified for leg in finalists):
        return Outcome.undecided(reason)
    return _break_tie(finalists, f"{reason} All passed verification;")


def _break_tie(finalists: Sequence[Leg], reason: str) -> Outcome:
    best_support = max(map(_support, finalists))
    supported = [leg for leg in finalists if _support(leg) == best_support]
    if len(supported) == 1:
        return won(supported[0], "cross-tests", f"{reason} cross-testing favours this one.")
    # A stub is small, so size alone would reward it.
    unflagged = [leg for leg in supported if not (leg.evidence and leg.evidence.flags)] or supported
    reason += " this is the smallest" if unflagged == supported else " this is the smallest with no flag"
    among = "" if supported == finalists else " of those that cross-testing favours"
    return won(min(unflagged, key=_size), "smallest-patch", f"{reason}{among}.")


def _judging(winner: str | None, votes: Sequence[_Vote]) -> Judging:
    judgments = [each for vote in votes for each in vote.verdict.judgments if winner in (None, *each.order)]
    return Judging(
        judgments=len(judgments),
        agreeing=sum(each.winner == winner for each in judgments),
        votes=tuple(
            JudgeVote(
                leg=vote.leg,
                weight=vote.weight,
                finalists=vote.verdict.finalists,
                reason=vote.verdict.reason,
                dissents=winner not in (None, *vote.verdict.finalists),
            )
            for vote in votes
        ),
    )


def _ranked(outcome: Outcome, groups: Sequence[Sequence[Leg]], standings: Mapping[str, float]) -> Outcome:
    ranked = sorted(groups, key=lambda group: (group[0].id != outcome.winner, -standings.get(group[0].id, 0)))
    ranking = tuple(leg.id for group in ranked for leg in group)
    twins = tuple(leg.id for leg in ranked[0][1:]) if outcome.winner else ()
    return outcome.model_copy(update={"ranking": ranking, "twins": twins})


def _support(leg: Leg) -> float:
    return (leg.evidence.support if leg.evidence else None) or 0.0


def _size(leg: Leg) -> tuple[int, int, str]:
    return sum(file.added + file.removed for file in leg.files), len(leg.patch.text), leg.patch.text
