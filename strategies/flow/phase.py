"""One phase of a flow: what it starts from, its strategy, and its gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import JsonValue

from council.errors import CouncilError, ExitCode
from council.records.ballot import Debrief
from council.records.base import Value
from council.records.leg import Commentary
from council.records.phase import Phase
from council.records.project import Patch
from council.records.roster import Member
from council.strategy import Context, Outcome, Plan, Seats, Strategy
from council.strategy.definition import find
from strategies.common.anonymity import name_masker
from strategies.common.sharing import clipped
from strategies.competing.debriefing import debriefed


class PhaseSpec(Value):
    """A phase as frozen at submission."""

    id: str
    strategy: str
    params: dict[str, JsonValue]
    members: tuple[Member, ...]
    judges: tuple[Member, ...] = ()
    needs: tuple[str, ...] = ()
    upstream: tuple[str, ...] = ()
    """Every phase that it needs, directly or not, each after those that it needs in turn."""
    gate: bool = False
    verify: bool = False

    def plan(self, task: str, verify: str | None) -> Plan:
        """This phase's part of the job's plan."""
        strategy = find(self.strategy)
        seats = Seats(task, self.members, self.judges, verify if self.verify else None)
        return strategy.plan(seats, strategy.parse(self.params))


@dataclass(frozen=True)
class Finished:
    """A phase that has ended, with its outcome and the tree that it started on."""

    phase: Phase
    outcome: Outcome
    before: Patch
    debrief: Debrief = field(default_factory=Debrief)

    @property
    def after(self) -> Patch:
        return self.before if self.outcome.patch is None else self.outcome.patch


async def run_phase(
    job: Context, phase: Phase, spec: PhaseSpec, strategy: Strategy[Any], upstream: Sequence[Finished]
) -> Finished:
    needed = [each for each in upstream if each.phase.id in spec.needs]
    if unmet := [f"{each.phase.id} ({each.phase.status})" for each in needed if not each.phase.passed]:
        return await _blocked(job, phase, spec, f"It needs {', '.join(unmet)}.")
    tree, debrief = job.tree, Debrief()
    try:
        tree, conflict = await combined(job, f"{spec.id}/upstream", upstream)
        if conflict:
            return await _blocked(job, phase, spec, conflict)
        await job.report(phase.model_copy(update={"status": "running"}))
        within = job.within(
            spec.id,
            members=spec.members,
            judges=spec.judges,
            tree=tree,
            verifying=spec.verify,
            shown=dict(_shown(job, each, blind=bool(spec.judges)) for each in needed) | _debriefed(needed),
        )
        outcome = await strategy.run(within, strategy.parse(spec.params))
        if outcome.patch and outcome.judging:
            debrief = within.debrief(outcome.patch)
    except CouncilError as error:
        outcome = Outcome.failed(str(error), error.exit_code)
    told = ("status", "reason", "answer", "winner", "twins", "decided_by", "reviewed", "judging", "vote")
    phase = phase.model_copy(update={name: getattr(outcome, name) for name in told})
    finished = Finished(phase, outcome, tree, debrief)
    # A person may accept a draft that no critic would, but a tie or a failure leaves nothing to accept.
    offers = outcome.status == "done" or (outcome.status == "undecided" and outcome.answer)
    return await _at_gate(job, finished) if spec.gate and offers else finished


async def combined(job: Context, key: str, phases: Sequence[Finished]) -> tuple[Patch, str | None]:
    """One tree with what each phase changed, or why there is none.

    Each is merged from the tree that it started on, so what two phases inherited never conflicts.
    """
    tree = job.tree
    laid: list[str] = []
    for each in phases:
        if each.after == each.before:
            continue
        name = each.phase.id
        merged = await job.merge(f"{key}-{name}", {name: each.after}, base=each.before, onto=tree)
        if merged.conflicts:
            files = ", ".join(merged.conflicts[name])
            return job.tree, f"The changes of {name} conflict with those of {', '.join(laid)} in {files}."
        tree = merged.patch
        laid += [name]
    return tree, None


async def _blocked(job: Context, phase: Phase, spec: PhaseSpec, why: str) -> Finished:
    plan = spec.plan(job.task, job.verify)
    await job.shrink_plan(f"{spec.id}/blocked", plan.members, arbiters=plan.arbiters)
    return Finished(
        phase.model_copy(update={"status": "blocked", "reason": why}), Outcome.undecided(why), Patch()
    )


def _shown(job: Context, earlier: Finished, *, blind: bool) -> tuple[str, str]:
    if earlier.after != earlier.before:
        title = f"the changes up to phase {earlier.phase.id}, already in your files"
        return title, clipped(earlier.after.readable)
    answer = earlier.outcome.answer or ""
    if blind:  # A member could repeat a name from here in its candidate, and so put it on the ballot.
        everyone = (*job.members, *job.judges)
        models = (model for each in everyone for model in each.models)
        answer = name_masker(models, (each.name for each in everyone))(answer)
    return f"the answer of phase {earlier.phase.id}", clipped(answer)


def _debriefed(needed: Sequence[Finished]) -> dict[str, str]:
    """As commentary, so that a replay in which only a loser changes does not pay for later phases again."""
    return {
        f"from phase {each.phase.id}, {title}": Commentary(text)
        for each in needed
        for title, text in debriefed(each.debrief, each.after).items()
    }


async def _at_gate(job: Context, finished: Finished) -> Finished:
    phase, outcome = finished.phase, finished.outcome
    await job.report(phase.model_copy(update={"status": "waiting"}))
    question = f"Phase {phase.id} is {outcome.status}, and waits for your approval."
    approved = await job.approval(phase.id, question, about=f"{outcome.answer}\n{finished.after.text}")
    if not approved:
        outcome = Outcome.failed("A person rejected it.", ExitCode.REVIEW_FAILED)
        phase = phase.model_copy(update={"status": "rejected", "reason": outcome.reason})
    return replace(finished, phase=phase.model_copy(update={"approved": approved}), outcome=outcome)
