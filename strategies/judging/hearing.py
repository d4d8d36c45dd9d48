"""One ballot put to the job's judges, and what they make of it together."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from council.records.ballot import Candidate, JudgeVote, Judging, Judgment, Verdict
from council.records.models import ModelName
from council.records.result import Leg
from council.strategy import Context, Outcome
from strategies.evidence.likeness import alike
from strategies.judging import panel
from strategies.judging.entries import entries
from strategies.judging.peer_review import review_by_peers, with_standing
from strategies.judging.plan import JudgedParams


@dataclass(frozen=True)
class _Vote:
    leg: str
    verdict: Verdict
    weight: float


@dataclass(frozen=True)
class Hearing:
    """The judges' joint verdict on some candidates, or why there is none."""

    candidates: Sequence[Leg]
    finalists: Sequence[Leg] = ()
    """The winner, or those that were not separated. Empty if all were refused."""
    reason: str = ""
    votes: Sequence[_Vote] = ()
    error: str = ""
    """Why no judge gave a verdict."""
    down: bool = False
    """No judge got as far as a reply."""

    @property
    def judgments(self) -> list[Judgment]:
        return [each for vote in self.votes for each in vote.verdict.judgments]

    def ever_chose(self, leg: Leg) -> bool:
        return any(each.winner == leg.id for each in self.judgments)

    def conclude(self, outcome: Outcome) -> Outcome:
        """The outcome with how far the judges agreed, and how they ranked the rest."""
        judged = outcome.model_copy(update={"judging": _judging(outcome.winner, self.votes)})
        return ranked(judged, alike(self.candidates), panel.standings(self.judgments))


async def hear(
    job: Context,
    candidates: Sequence[Leg],
    legs: Sequence[Leg],
    params: JudgedParams,
    chars: int,
    *,
    independent: bool = True,
    later: int = 0,
) -> Hearing:
    """Put candidates before the judges. They are some of `legs`, which are in the roster's order.

    Unless they were written `independent`ly, the ballot says nothing of how far they agree.
    The plan holds so many `later` hearings.
    """
    groups = alike(candidates)
    ballot = await asyncio.to_thread(entries, groups, legs, job.members, job.tree, independent)
    if params.peer_review:
        stands_for = {leg.id: group[0].id for group in groups for leg in group}
        reviewers = [
            (member, stands_for.get(leg.id, ""))
            for member, leg in zip(job.members, legs, strict=False)
            if not leg.failure
        ]
        by_peers = await review_by_peers(job, ballot, reviewers, chars)
        ballot = [with_standing(each, by_peers.get(each.leg)) for each in ballot]

    votes, failed = await _ask_judges(job, ballot, _models(legs), params, chars, later)
    if not votes:
        error = f"The arbiter gave no verdict ({failed[0].failure}): {failed[0].error}"
        if said := " ".join(leg.text for leg in failed if leg.text):
            return Hearing(candidates, error=f"{error} Before that it said: {said}")
        # A judge that is at fault may have objected in words that could not be read.
        return Hearing(candidates, error=error, down=all(leg.can_go_on for leg in failed))
    for leg in failed:
        await job.warn(f"{leg.id} gave no verdict ({leg.failure}), so the other judges decided.")
    weighed = [(vote.verdict.finalists, vote.weight) for vote in votes]
    leading = [] if panel.refuses(weighed) else panel.leaders(weighed)
    finalists = [leg for leg in candidates if leg.id in leading]
    return Hearing(candidates, finalists, _reason(finalists, votes), votes)


def refused(hearings: Sequence[Hearing]) -> Outcome:
    """The outcome when the judges have accepted nobody."""
    objections = " ".join(each.reason for each in hearings)
    votes = [vote for each in hearings for vote in each.votes]
    return Outcome.undecided(
        f"The judge refused every candidate. {objections}", judging=_judging(None, votes)
    )


def ranked(
    outcome: Outcome, groups: Sequence[Sequence[Leg]], standings: Mapping[str, float] | None = None
) -> Outcome:
    """The outcome with its ranking and twins. Each group holds legs that offer the same."""
    places = standings or {}
    order = sorted(groups, key=lambda group: (group[0].id != outcome.winner, -places.get(group[0].id, 0)))
    ranking = tuple(leg.id for group in order for leg in group)
    twins = tuple(leg.id for leg in order[0][1:]) if outcome.winner else ()
    return outcome.model_copy(update={"ranking": ranking, "twins": twins})


async def _ask_judges(
    job: Context,
    ballot: Sequence[Candidate],
    competing: set[str],
    params: JudgedParams,
    chars: int,
    later: int,
) -> tuple[list[_Vote], list[Leg]]:
    ask = partial(
        job.arbitrate,
        chars=chars,
        may_refuse=True,
        runs_code=params.judge_runs_code,
        ahead_of=later * len(job.judges),
    )
    legs = await asyncio.gather(*(ask(judge.name, judge, ballot) for judge in job.judges))
    for model in sorted(_models(legs) & competing):
        await job.warn(f"{model} both competes and judges, and models tend to prefer their own work.")
    heard = [(seat, leg, leg.verdict) for seat, leg in enumerate(legs) if leg.verdict]
    if params.weights or len(heard) < 2:
        weights = [params.weights[seat] if params.weights else 1.0 for seat, _, _ in heard]
    else:
        weights = panel.weights(
            await job.consistency("consistency", [leg.attempts[-1].model for _, leg, _ in heard])
        )
    votes = [_Vote(leg.id, verdict, weight) for (_, leg, verdict), weight in zip(heard, weights, strict=True)]
    return votes, [leg for leg in legs if not leg.verdict]


def _models(legs: Sequence[Leg]) -> set[str]:
    """Those that the legs ended on, which a chain or a recovery may have chosen."""
    return {ModelName.parse(leg.attempts[-1].model).plain for leg in legs if leg.attempts}


def _reason(finalists: Sequence[Leg], votes: Sequence[_Vote]) -> str:
    if len(finalists) > 1:
        if len(votes) > 1:
            return f"The judges did not separate {len(finalists)} candidates."
        return f"The judge did not separate {len(finalists)} candidates. {votes[0].verdict.reason}"
    agreeing = [vote for vote in votes if vote.verdict.finalists == tuple(leg.id for leg in finalists)]
    if not finalists:
        return " ".join(dict.fromkeys(vote.verdict.reason for vote in agreeing))
    if not agreeing:
        return "No judge chose it outright, but it was the one they least ruled out."
    return max(agreeing, key=lambda vote: vote.weight).verdict.reason


def _judging(winner: str | None, votes: Sequence[_Vote]) -> Judging:
    judgments = [each for vote in votes for each in vote.verdict.judgments if winner in (None, *each.order)]
    return Judging(
        judgments=len(judgments),
        agreeing=sum(each.winner == winner for each in judgments) if winner else 0,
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
