"""Everything a strategy can do.

A strategy may be run again from the top at any time: after a crash, or as a replay. Whatever it has
already done comes back from the journal under its key, so it must choose from results alone.
"""

import asyncio
import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, TypeVar, cast

from pydantic import JsonValue

from council.errors import CouncilError, ExitCode
from council.records.ballot import Candidate, Consistency, Debrief, Evidence
from council.records.failure import Failure
from council.records.job import Gate, JobSpec, Limits, Outcome
from council.records.leg import Commentary, LegRequest, Merging
from council.records.phase import Phase
from council.records.project import Merged, Overlay, Patch
from council.records.result import Leg
from council.records.review import Change, Excerpt
from council.records.roster import Member
from council.strategy.baseline import BASE, Baseline, failure_on_base
from council.strategy.debriefing import debrief_of

J = TypeVar("J")


class Journal(Protocol):
    """What a `Context` needs from whoever runs the strategy: Redis on a worker, or a rehearsal."""

    async def leg(self, request: LegRequest) -> Leg:
        """The finished leg, from the journal if it is there."""

    async def under_way(self, leg_id: str) -> None:
        """Return once the base's command has run long enough to show that it can, which may be never."""

    async def stop(self, leg_id: str) -> None: ...

    async def extend_plan(self, key: str, wanted: int, least: int) -> int: ...

    async def add_arbiters(self, key: str, count: int) -> bool: ...

    async def drop_arbiters(self, key: str, count: int) -> None: ...

    async def remember(self, key: str, value: JsonValue) -> JsonValue: ...

    async def consistency(self) -> dict[str, Consistency]: ...

    async def approval(self, gate: Gate) -> bool: ...

    async def annotate(self, leg_id: str, evidence: Evidence) -> None: ...

    async def say(self, kind: Literal["note", "warning"], text: str) -> None: ...


@dataclass(frozen=True)
class Context:
    """A strategy's view of its job, through which it runs members, judges and commands."""

    _journal: Journal
    _spec: JobSpec
    _baseline: Baseline = field(default_factory=Baseline)
    _prefix: str = ""
    _background: Mapping[str, str] = field(default_factory=dict)
    _own_task: str | None = None
    _examined: dict[str, Leg] = field(default_factory=dict)
    _finished: dict[str, Leg] = field(default_factory=dict)

    def within(
        self,
        key: str,
        *,
        task: str | None = None,
        members: Sequence[Member] | None = None,
        judges: Sequence[Member] | None = None,
        tree: Patch | None = None,
        verify: str | None = None,
        verifying: bool = True,
        shown: Mapping[str, str] | None = None,
    ) -> "Context":
        """A context in which to run another strategy, whose keys all fall under `key`.

        What is not given stays as it is here. `shown` goes to each of its members.
        Without `verifying` it has no verify command.
        """
        given = {
            "members": members and tuple(members),
            "judges": judges and tuple(judges),
            "start": tree,
            "verify": verify,
        }
        update: dict[str, object] = {name: value for name, value in given.items() if value is not None}
        update |= {} if tree in (None, self.tree) else {"debrief": None}
        is_same_base = tree in (None, self.tree) and verify in (None, self.verify)
        return replace(
            self,
            _spec=self._spec.model_copy(update=update if verifying else {**update, "verify": None}),
            # What was seen of another tree or command says nothing of this one.
            _baseline=replace(self._baseline) if is_same_base else Baseline(),
            _prefix=f"{self._full(key)}/",
            _background={**self._background, **(shown or {})},
            _own_task=task or self._own_task,
        )

    def _full(self, key: str) -> str:
        # Keys are often built on a leg's id, which has the prefix already.
        return key if key.startswith(self._prefix) else self._prefix + key

    @property
    def task(self) -> str:
        return self._own_task or self._spec.task

    @property
    def members(self) -> tuple[Member, ...]:
        return self._spec.members

    @property
    def judges(self) -> tuple[Member, ...]:
        return self._spec.judges

    @property
    def verify(self) -> str | None:
        """The user's verify command."""
        return self._spec.verify

    @property
    def verify_retries(self) -> int:
        return self._spec.verify_retries

    @property
    def protect(self) -> tuple[str, ...]:
        """The user's patterns for files that belong to the checks."""
        return self._spec.protect

    @property
    def tree(self) -> Patch:
        """Where members start, as a patch to the snapshot. Every leg's patch includes it."""
        return self._spec.start

    @property
    def limits(self) -> Limits:
        """The job's budgets and caps, as submitted."""
        return self._spec.limits

    @property
    def change(self) -> Change | None:
        """What a review reads."""
        return self._spec.change

    async def run(
        self,
        key: str,
        member: Member,
        *,
        instruction: str = "",
        shown: Mapping[str, str] | None = None,
        tree: Patch | None = None,
        offers: Literal["text", "patch"] = "text",
        continuing: Leg | None = None,
        contract: Mapping[str, JsonValue] | None = None,
        pause_after: int | None = None,
        tried: Sequence[str] = (),
    ) -> Leg:
        """Have a member work on the task. A failed leg comes back as a value.

        `shown` is text from elsewhere, by title, and is fenced as untrusted. `tree` is where it starts.
        With `continuing`, the member goes on with that leg's conversation and, by default, its tree.
        A reply must fit the JSON Schema `contract`, and its value is then the leg's `data`.
        After `pause_after` steps the leg comes back `paused`. It never moves to a model in `tried`.
        """
        if tree is None:
            tree = continuing.patch if continuing else self.tree
        shown = {**({} if continuing else self._background), **(shown or {})}
        is_told_of_base = self.verify and member.writes and tree == self.tree and not continuing
        request = LegRequest(
            id=self._full(key),
            kind="member",
            task=self._own_task,
            contract=dict(contract) if contract else None,
            pause_after=pause_after,
            tried=tuple(tried),
            member=member,
            instruction=instruction,
            shown=shown,
            commentary=tuple(title for title, text in shown.items() if isinstance(text, Commentary)),
            base_failure=self._base_failure if is_told_of_base else "",
            base_pending=self._baseline.pending if is_told_of_base else None,
            tree=tree,
            continues=continuing.id if continuing else None,
            offers=offers,
        )
        leg = self._finished[request.id] = await self._journal.leg(request)
        return leg

    async def arbitrate(
        self,
        key: str,
        judge: Member,
        candidates: Sequence[Candidate],
        *,
        chars: int = 0,
        may_refuse: bool = False,
        runs_code: bool = False,
        ahead_of: int = 0,
    ) -> Leg:
        """Put candidates to a judge, blind. See the leg's `verdict`.

        It is shown as much of each as it has room for, and no more than `chars` if that is given.
        A refusal is a verdict with no finalists if it `may_refuse`, and otherwise a failed leg.
        With `runs_code` it may run commands on the candidates' trees: see the leg's `experiments`.
        It shares the spare tokens with the other planned arbiters, less so many that it is `ahead_of`.
        """
        request = LegRequest(
            id=self._full(key),
            kind="arbiter",
            task=self._own_task,
            member=judge,
            base_failure=self._base_failure,
            candidates=tuple(candidates),
            candidate_chars=chars,
            runs_code=runs_code,
            ahead_of=ahead_of,
        )
        leg = self._finished[request.id] = await self._journal.leg(request)
        if may_refuse or not leg.verdict or leg.verdict.finalists:
            return leg
        error = f"It refused every candidate: {leg.verdict.reason}"
        return leg.model_copy(
            update={"verdict": None, "status": "failed", "failure": Failure.CONTRACT, "error": error}
        )

    @property
    def _base_failure(self) -> str:
        return failure_on_base(self.verify, self._baseline.finished)

    async def command(
        self,
        key: str,
        command: str,
        tree: Patch | None = None,
        *,
        overlays: Sequence[Overlay] = (),
        report: bool = False,
        only: Sequence[str] = (),
        on_base: bool = False,
    ) -> Leg:
        """Run a command on a fresh tree, with `overlays` laid over it. It is no child.

        See the leg's `result` and, if asked for and the runner gives one, its `report` of single tests.
        With `only`, a test runner that council knows leaves out the tests in other files.
        In a review, `on_base` runs it without the change.
        """
        request = LegRequest(
            id=self._full(key),
            kind="command",
            command=command,
            tree=self.tree if tree is None else tree,
            overlays=tuple(overlays),
            report=report,
            only=tuple(only),
            on_base=on_base,
        )
        return await self._journal.leg(request)

    async def excerpts(
        self, key: str, places: Sequence[tuple[str, int]], *, on_base: bool = False
    ) -> Sequence[Excerpt | None]:
        """The snapshot's lines around each file and line, or None where there is no such line."""
        if not places:
            return ()
        request = LegRequest(id=self._full(key), kind="command", places=tuple(places), on_base=on_base)
        if (leg := await self._journal.leg(request)).failure:
            raise CouncilError(f"The repository could not be read. {leg.error}", ExitCode.AGENTS_FAILED)
        return leg.excerpts

    async def baseline(self) -> tuple[Leg, ...]:
        """Each try of the verify command on `tree`, once they have ended."""
        tries = self._try_base()
        return await asyncio.shield(tries) if tries else ()

    async def start_baseline(self) -> None:
        """Begin those tries, and wait a few seconds at most. Members are told later how a slow one fails.

        A job's own have begun before its strategy does.
        """
        if (tries := self._try_base()) and not tries.done():
            under_way = asyncio.create_task(self._journal.under_way(self._baseline.key))
            try:
                first, _ = await asyncio.wait([tries, under_way], return_when=asyncio.FIRST_COMPLETED)
            finally:
                under_way.cancel()
            await asyncio.gather(*first)

    def _try_base(self) -> asyncio.Task[tuple[Leg, ...]] | None:
        async def once(command: str) -> tuple[Leg, ...]:
            return (await self.command(self._prefix + BASE, command, report=True),)

        if self.verify and not self._baseline.tries:
            self._baseline.begin(self._prefix + BASE, once(self.verify))
        return self._baseline.tries

    async def merge(
        self, key: str, trees: Mapping[str, Patch], *, base: Patch | None = None, onto: Patch | None = None
    ) -> Merged:
        """Lay trees that each grew from `base` over `onto`, in turn. Both default to this context's tree.

        One that conflicts is left out whole, and named in the result.
        """
        base = self.tree if base is None else base
        onto = base if onto is None else onto
        changed = {name: tree for name, tree in trees.items() if tree != base}
        if not changed or (len(changed) == 1 and onto == base):
            return Merged(patch=next(iter(changed.values()), onto))
        merging = Merging(base=base, trees=changed)
        leg = await self._journal.leg(
            LegRequest(id=self._full(key), kind="command", tree=onto, merging=merging)
        )
        if leg.merged is None:
            raise CouncilError(
                f"The patches could not be merged, but are kept. {leg.error}", ExitCode.AGENTS_FAILED
            )
        return leg.merged

    async def approval(self, key: str, question: str, *, about: str) -> bool:
        """Wait for `council approve` or `council reject`. `about` is the text or patch to be approved."""
        digest = hashlib.sha256(about.encode()).hexdigest()
        return await self._journal.approval(Gate(key=self._full(key), question=question, about=digest))

    async def report(self, phase: Phase) -> None:
        """Show how far a phase has come. Running the strategy again never takes it back."""
        key = f"{Phase.JOURNAL_PREFIX}{phase.place}:{phase.progress}"
        await self._journal.remember(key, phase.model_dump(mode="json"))

    async def settle_for(self, step: int, outcome: Outcome) -> None:
        """Have this winner stand if the job is cancelled or interrupted. That of the highest step does."""
        if not self._prefix:  # Otherwise it is not the job's result.
            await self._journal.remember(f"{Outcome.JOURNAL_PREFIX}{step}", outcome.model_dump(mode="json"))

    async def stop(self, key: str) -> None:
        """Stop a leg, or keep it from starting. It comes back cancelled, with its work so far."""
        await self._journal.stop(self._full(key))

    async def extend_plan(self, key: str, legs: int, *, at_least: int = 1) -> int:
        """Ask for children for up to `legs` more member legs. Returns how many are granted, or 0."""
        return await self._journal.extend_plan(self._full(key), legs, at_least)

    async def add_arbiters(self, key: str, count: int) -> bool:
        """Ask for children for this many more arbiters, all or none. They share the tokens that are spare."""
        return await self._journal.add_arbiters(self._full(key), count)

    async def shrink_plan(self, key: str, legs: int = 0, *, arbiters: int = 0) -> None:
        """Free the children and tokens that were kept for planned member legs or arbiters that won't run."""
        if arbiters > 0:
            await self._journal.drop_arbiters(self._full(key), arbiters)
        if legs > 0:
            await self._journal.extend_plan(self._full(key), -legs, 0)

    async def remember(self, key: str, value: J) -> J:
        """The first JSON value ever given for this key: how to use what could differ from run to run."""
        return cast(J, await self._journal.remember(self._full(key), cast(JsonValue, value)))

    async def consistency(self, key: str, models: Sequence[str]) -> list[Consistency]:
        """How often each model's verdict has been the same in both orders, in this fleet's history."""
        known = await self._journal.consistency()
        records = await self.remember(key, [known.get(model, Consistency()).model_dump() for model in models])
        return [Consistency(**record) for record in records]

    async def attach(self, leg: Leg, evidence: Evidence) -> Leg:
        """Record what was checked of a leg's candidate."""
        await self._journal.annotate(leg.id, evidence)
        self._examined[leg.id] = leg.model_copy(update={"evidence": evidence, "verified": evidence.verified})
        return self._examined[leg.id]

    @property
    def examined(self) -> list[Leg]:
        """The legs under this context that have evidence, by id: what a strategy run `within` it tried."""
        return [leg for name, leg in sorted(self._examined.items()) if name.startswith(self._prefix)]

    def debrief(self, patch: Patch | None = None) -> Debrief:
        """What judges under this context have said of a patch, and the rivals that it has had.

        Without a patch, it is of the candidate that `--from` started this job on.
        """
        if patch is None:
            return self._spec.debrief or Debrief()
        legs = self._finished | self._examined
        return debrief_of(patch, [leg for name, leg in legs.items() if name.startswith(self._prefix)])

    def random(self, key: str) -> random.Random:
        return seeded(self._spec.seed, self._full(key))

    async def note(self, text: str) -> None:
        """Show progress."""
        await self._journal.say("note", text)

    async def warn(self, text: str) -> None:
        """Say something that stays with the result."""
        await self._journal.say("warning", text)


def seeded(seed: int, key: str) -> random.Random:
    """Randomness that depends on a name, never on the order of calls."""
    return random.Random(f"{seed}/{key}")


def settled_winner(job: Context) -> str | None:
    """In a replay, the leg that has to win this task or phase again, since paid work builds on it."""
    winners, subject = job._spec.replay.winners if job._spec.replay else (), job._prefix.partition("/")[0]
    return next((leg for leg in winners if leg.startswith(f"{subject}/")), None)


def is_reusable(job: Context, key: str) -> bool:
    """Whether this is a replay that has that leg already, and will not pay for it again as it was."""
    return bool(job._spec.replay and job._full(key) in job._spec.replay.reusable)
