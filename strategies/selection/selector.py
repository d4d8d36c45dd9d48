"""Putting the policy to work: patches go before the judge rank by rank, until one is accepted."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from council.errors import ExitCode
from council.strategy import Context, Leg, Outcome
from council.strategy.context import settled_winner
from strategies.evidence.changes import changes, has_changes
from strategies.evidence.examiner import CROSS_TESTS, Examiner
from strategies.evidence.likeness import alike, changes_code
from strategies.evidence.tampering import placeholders
from strategies.judging.choice import nothing_offered, unopposed
from strategies.judging.hearing import Hearing, hear, ranked, refused
from strategies.judging.plan import JudgedParams
from strategies.selection import policy
from strategies.selection.ties import break_tie
from strategies.selection.wording import flagged, instruction, patch_won

_NO_PARAMS = JudgedParams()


@dataclass(frozen=True)
class Scope:
    """What a task list lets one task change."""

    files: Sequence[str] = ()
    """Those that the task names."""
    admits_tests: bool = True
    objection: Callable[[Leg], str | None] = lambda _: None
    """Why a patch cannot win, whatever its evidence."""
    has_reviewer: bool = False
    """A reviewer reads the winner next, so an unfinished one need not wait for a person."""


class Selector:
    """Examines the patches of one contest, and picks its winner."""

    def __init__(
        self,
        job: Context,
        *,
        review: bool,
        params: JudgedParams = _NO_PARAMS,
        chars: int = 0,
        cross_tests: int = CROSS_TESTS,
        scope: Scope | None = None,
        hearings: int = 1,
        after: "Selector | None" = None,
    ) -> None:
        """Without `review`, a judge is asked only where there are patches to choose between.

        The job's plan holds the judges' children for so many `hearings`. A selector that
        comes `after` another, for the same work, takes over its unused judges and knows of its refusals.
        """
        self._job, self._params, self._chars = job, params, chars
        self._planned: int = max(hearings, after._planned if after else 0)
        self._has_refused: bool = bool(after and after._has_refused)
        self.examiner, self._scope = Examiner(job, cross_tests=cross_tests), scope or Scope()
        self.review, self.examine = review, self.examiner.examine
        self._heard, self._independent = 0, True
        self._asks_peers = params.peer_review
        self.refusals: list[Hearing] = []
        """The hearings of the latest selection in which the judge accepted nobody."""
        self.unheard = False
        """The latest selection needed a verdict, and got none."""

    @property
    def objections(self) -> str:
        return " ".join(each.reason for each in self.refusals)

    def instruction(self, opening: str = "") -> str:
        return instruction(self._job.verify, opening, tests=self._scope.admits_tests)

    async def needs_no_second_look(self, leg: Leg) -> bool:
        """Whether it would win unreviewed, and leaves nothing undone that a rival might have done."""
        leg = await self.examiner.confirm(leg)
        changed = changes(self._job.tree, leg.patch)
        is_work = policy.is_proven(leg.evidence) or changes_code(changed)
        is_whole = not (placeholders(changed) or policy.is_unfinished(leg))
        return is_work and is_whole and await policy.counts_unreviewed(self._job, leg)

    async def select(self, legs: Sequence[Leg], key: str = "") -> Outcome:
        """The outcome for examined legs, in the roster's order. Each further selection has its `key`."""
        self.refusals = []
        return await self._select(legs, key)

    async def select_again(self, legs: Sequence[Leg], key: str, *, independent: bool = True) -> Outcome:
        """The same among further legs. Earlier refusals stand, and are the outcome if none does better.

        They are not `independent` if their members have seen each other's work.
        """
        self._independent = independent
        outcome = await self._select(legs, key)
        if outcome.status != "failed" or not self.refusals:
            return outcome
        ranking = tuple(leg.id for each in self.refusals for leg in each.candidates)
        return refused(self.refusals).model_copy(update={"ranking": ranking})

    async def challenge(
        self, winner: Leg, challenger: Leg, rivals: Sequence[Leg], key: str
    ) -> Outcome | None:
        """The challenger's win, if its evidence is no worse and the judges prefer it on a blind ballot."""
        job, self._heard, self.unheard, self._independent = self._job.within(key), 0, False, False
        if job.verify:
            own, to_beat = policy.rank(challenger.evidence), policy.rank(winner.evidence)
            if not challenger.verified or own is None or (to_beat is not None and own > to_beat):
                return None
        pair, behind = await self.examiner.cross_test([winner, challenger], rivals)
        hearing = await self._hear(job, [*pair, *behind], [*rivals, winner, challenger])
        if hearing.error:
            self.unheard = True
            await job.warn(f"{challenger.id} was not compared with {winner.id}. {hearing.error}")
        if [leg.id for leg in hearing.finalists] != [challenger.id]:
            return None
        why = f"It refines {winner.id}, and beat it on a blind ballot: {hearing.reason}"
        return hearing.conclude(patch_won(hearing.finalists[0], "judge", why, reviewed=True))

    def with_offered_tests(self, outcome: Outcome) -> Outcome:
        if not outcome.winner:
            return outcome
        offered = self.examiner.offered_tests(self.examiner.latest(outcome.winner))
        return outcome.model_copy(update={"offered_tests": offered})

    async def release_judges(self) -> None:
        """Free what the plan holds for hearings that were not needed."""
        await self._job.shrink_plan("unheard", arbiters=self._planned * len(self._job.judges))
        self._planned = 0

    async def _select(self, legs: Sequence[Leg], key: str) -> Outcome:
        job = self._job.within(key) if key else self._job
        self.unheard, self._heard = False, 0
        changed = [leg for leg in legs if has_changes(job.tree, leg.patch)]
        if not changed:
            return nothing_offered(legs, "No member changed anything")
        barred = [(leg, why) for leg in changed if (why := self._scope.objection(leg))]
        for leg, why in barred:
            await self.examiner.amend(leg, [why])
            changed.remove(leg)
        if not changed:
            return Outcome.undecided(barred[0][1])

        if outcome := self._as_settled(changed):
            return outcome
        if ranks := policy.ranks(changed, verifies=bool(job.verify)):
            return await self._by_rank(job, ranks, legs)
        if all(leg.verified is None for leg in changed):
            return Outcome.failed("No candidate could be verified: the command's workers failed.")
        return Outcome.failed(f"No candidate passed `{job.verify}`.", ExitCode.VERIFICATION_FAILED)

    def _as_settled(self, legs: Sequence[Leg]) -> Outcome | None:
        """The replayed job's decision, if it stands. Another winner would waste the work that followed."""
        if not (settled := settled_winner(self._job)):
            return None
        if winner := next((leg for leg in legs if leg.id == settled and leg.verified is not False), None):
            return patch_won(winner, "earlier-job", "It won in the job that is replayed.", reviewed=False)
        if any(leg.evidence and leg.evidence.standing == "clean" for leg in legs):
            return None
        return Outcome.failed("It lost in the job that is replayed.", ExitCode.VERIFICATION_FAILED)

    async def _by_rank(self, job: Context, ranks: list[list[Leg]], legs: Sequence[Leg]) -> Outcome:
        waiting = [(rank, False) for rank in ranks]
        outcome = None
        while waiting and outcome is None:
            candidates, is_cross_tested = waiting.pop(0)
            if not is_cross_tested:  # Only once their turn has come, as it takes runs of the suite.
                candidates, behind = await self.examiner.cross_test(candidates)
                waiting[:0] = [(behind, True)] if behind else []
            if self.review or self.refusals or len(alike(candidates)) > 1:
                outcome = await self._judge(job, candidates, legs)
            else:
                outcome = await self._without_judge(candidates)
        set_aside = [leg for rank, _ in waiting for leg in rank]
        for leg in set_aside:
            await self.examiner.amend(
                leg, ["It was not on the ballot: another candidate has better evidence."]
            )
        if outcome is None:
            outcome = refused(self.refusals)
        elif self.refusals:
            reason = (
                f"{outcome.reason} The judge had first refused {_named(self.refusals)}: {self.objections}"
            )
            outcome = outcome.model_copy(update={"reason": reason})
        rest = [*(leg for each in self.refusals for leg in each.candidates), *set_aside]
        ranking = dict.fromkeys([*outcome.ranking, *(leg.id for leg in rest)])
        return outcome.model_copy(update={"ranking": tuple(ranking)})

    async def _without_judge(self, same: Sequence[Leg]) -> Outcome:
        [[leg, *_]] = groups = alike(same)
        leg, (decided_by, why) = await self.examiner.confirm(leg), unopposed(same)
        if await policy.counts_unreviewed(self._job, leg, self._scope.files) or not leg.verified:
            unfinished = policy.is_unfinished(leg) and not self._scope.has_reviewer
            return ranked(patch_won(leg, decided_by, why, reviewed=False, unfinished=unfinished), groups)
        await self.examiner.amend(leg, ["Its pass does not count, since it rests on changes to the checks."])
        if policy.is_gutted(leg.evidence):
            reason = f"{leg.id} passes `{self._job.verify}` only by weakening the checks. {flagged(leg)}"
            return Outcome.failed(reason, ExitCode.VERIFICATION_FAILED)
        return ranked(patch_won(leg, decided_by, why, reviewed=False, doubted=True), groups)

    async def _judge(self, job: Context, candidates: list[Leg], legs: Sequence[Leg]) -> Outcome | None:
        """The outcome of a hearing of these candidates. None if the judge refuses them."""
        hearing = await self._hear(job, candidates, legs)
        if hearing.error:
            self.unheard = True
            return await self._despite_silence(job, hearing)
        finalists, groups = list(hearing.finalists), alike(candidates)
        if len(finalists) > 1 and not all(leg.verified for leg in finalists):
            return hearing.conclude(Outcome.undecided(hearing.reason))
        if not finalists:
            self.refusals.append(hearing)
            return None
        if len(finalists) > 1:
            return await self._settle_tie(job, hearing, legs)
        decided_by, why = "judge", hearing.reason
        if len(groups) == 1 and not self.refusals:
            decided_by, why = unopposed(candidates)
            why += f" The judge accepted it: {hearing.reason}"
        return hearing.conclude(patch_won(finalists[0], decided_by, why, reviewed=True))

    async def _settle_tie(self, job: Context, hearing: Hearing, legs: Sequence[Leg]) -> Outcome | None:
        tied = list(hearing.finalists)
        while tied:
            leg, decided_by, why = await asyncio.to_thread(break_tie, job, tied, hearing.candidates)
            accepted = hearing.ever_chose(leg)
            if not (accepted or policy.is_proven((await self.examiner.confirm(leg)).evidence)):
                # Nobody has said that it does the task, and its pass does not.
                alone = await self._hear(job, [leg], legs)
                if alone.error:
                    return hearing.conclude(Outcome.undecided(f"{hearing.reason} {alone.error}"))
                if not (accepted := bool(alone.finalists)):
                    self.refusals.append(alone)
                    tied.remove(leg)
                    continue
            return hearing.conclude(patch_won(leg, decided_by, f"{hearing.reason} {why}", reviewed=accepted))
        return None

    async def _despite_silence(self, job: Context, hearing: Hearing) -> Outcome:
        """The outcome with no verdict. If the judge is down, a patch that has shown something still wins."""
        if self._has_refused or not hearing.down:
            return Outcome.undecided(hearing.error)
        candidates = await asyncio.gather(*map(self.examiner.confirm, hearing.candidates))
        groups = alike(candidates)
        proven = all(policy.is_proven(leg.evidence) for leg in candidates)
        partial = len(groups) == 1 and candidates[0].verified is False  # It is a person's to decide anyway.
        if not (proven or partial):
            return Outcome.undecided(hearing.error)
        if len(groups) == 1:
            leg, (decided_by, why) = groups[0][0], unopposed(candidates)
        else:
            leg, decided_by, why = break_tie(job, [group[0] for group in groups], candidates)
        await job.warn(f"{leg.id} is unreviewed, since its judge gave no verdict.")
        return ranked(patch_won(leg, decided_by, f"{why} {hearing.error}", reviewed=False), groups)

    async def _hear(self, job: Context, candidates: Sequence[Leg], legs: Sequence[Leg]) -> Hearing:
        # Peers are planned, and paid, for one ballot.
        params, self._asks_peers = self._params.model_copy(update={"peer_review": self._asks_peers}), False
        self._heard += 1
        job = job.within(f"hearing-{self._heard}") if self._heard > 1 else job
        planned, self._planned = self._planned, max(0, self._planned - 1)
        if not (planned or await job.add_arbiters("judges", len(job.judges))):
            error = f"No child was left for the judge to read {', '.join(leg.id for leg in candidates)}."
            return Hearing(candidates, error=f"{error} Raise --max-children.")
        hearing = await hear(
            job, candidates, legs, params, self._chars, independent=self._independent, later=self._planned
        )
        self._has_refused |= not (hearing.finalists or hearing.error)
        return hearing


def _named(hearings: Sequence[Hearing]) -> str:
    return ", ".join(leg.id for each in hearings for leg in each.candidates)
