"""One task, round by round: a first try by its strategy, then rework by whoever came closest."""

import math
from collections.abc import Sequence
from typing import Any

from council.errors import ExitCode
from council.records.tasks import Review, Task
from council.strategy import Context, Leg, Member, Strategy
from strategies.common.sharing import clipped
from strategies.compete import CompeteParams, compete, race
from strategies.evidence.changes import diff_since
from strategies.ladder import LadderParams, climb, ladder
from strategies.selection.policy import rank
from strategies.selection.selector import Selector
from strategies.selection.wording import instruction
from strategies.tasks import checks
from strategies.tasks.fault import Fault, no_children
from strategies.tasks.params import TasksParams
from strategies.tasks.rechecking import Landed, check_commands, suspects
from strategies.tasks.review import review

CONTESTS: dict[str, Strategy[Any]] = {"compete": compete, "ladder": ladder}


class Work:
    """The state of one task that is under way."""

    def __init__(self, job: Context, params: TasksParams, task: Task, landed: Sequence[Landed]) -> None:
        self.task, self._whole, self._params = task, job, params
        self._members = params.members_for(task, job.members)
        self.rounds = self.reworks = 0
        self.reviews: list[Review] = []
        self.leg: Leg | None = None
        self.twins: tuple[str, ...] = ()
        self.reviewed: bool | None = None
        self._latest: Selector | None = None
        self.beside: list[Task] = []
        """The tasks that landed while it was under way, and that it was merged with."""
        self.start_from(landed, key=task.id)

    def start_from(self, landed: Sequence[Landed], *, key: str | None = None) -> None:
        """Start afresh on top of these finished tasks."""
        self.earlier = tuple(landed)
        self.tree = landed[-1].tree if landed else self._whole.tree
        self.fault: Fault | None = None
        self.job = self._whole.within(
            key or f"{self.task.id}/after-{len(landed)}",
            task=self._brief(),
            members=self._members,
            tree=self.tree,
            verify=self.task.verify,
        )

    async def run_round(self) -> None:
        """Leaves `tree`, and `fault` unless that tree has passed every check."""
        self.rounds += 1
        key = f"round-{self.rounds}"
        if self.fault:
            self.reworks += 1
            self.fault = await self._rework(key, self.fault)
        elif fault := await checks.check_base(self.job, self.task):
            self.fault = fault
        elif (name := self._params.strategy_of(self.task)) in CONTESTS:
            self.fault = await self._contest(key, name)
        else:
            self.fault = await self._write(key, self._members[0])

    async def offer(self, key: str, leg: Leg) -> Fault | None:
        """Put a leg's patch through every check, the cheapest first."""
        self.leg, self.tree, self.twins = leg, leg.patch, ()
        if fault := checks.check_change(self.job, self.task, leg, self._params):
            return fault
        within = self.job.within(key)
        if not leg.patch:  # It takes back all earlier tasks, and an empty patch is never examined.
            fault = await check_commands(within, f"{leg.id}/verify", self.task, [self.task], leg.patch)
            return fault or await self._confirm(key)
        selector = self._selector(within, planned=False)
        # The last step of a re-plan has evidence already, but of another command.
        self.leg = await selector.examine(leg.model_copy(update={"evidence": None}))
        if (outcome := await selector.select([self.leg])).status != "done":
            return checks.why_not(within, self.leg, selector, outcome)
        self.reviewed = outcome.reviewed
        return await self._confirm(key)

    def files(self) -> tuple[str, ...]:
        return checks.changed_paths(self.job.tree, self.tree)

    def others_to_verify(self) -> list[Task]:
        """The finished tasks whose commands must also pass on `tree`."""
        likely = suspects(self.task, self.files(), self.earlier) if self._params.recheck else []
        return [*self.beside, *likely]

    def account(self) -> dict[str, str]:
        """How it stands, for a reader who is to help."""
        feedback = (self.fault.feedback or {"what went wrong": self.fault.reason}) if self.fault else {}
        return {"the change that failed": clipped(diff_since(self.job.tree, self.tree)), **feedback}

    def _selector(self, job: Context, *, planned: bool) -> Selector:
        """A task that is competed for has a judge, who also reads its reworks."""
        review = self._params.strategy_of(self.task) == "compete"
        scope = checks.scope_of(job, self.task, self._params)
        self._latest = Selector(job, review=review, scope=scope, hearings=int(planned), after=self._latest)
        return self._latest

    async def _write(
        self, key: str, member: Member, opening: str = "", shown: dict[str, str] | None = None
    ) -> Fault | None:
        if not await self.job.extend_plan(key, 1):
            return no_children()
        tests = checks.scope_of(self.job, self.task, self._params).admits_tests
        leg = await self.job.run(
            f"{key}/{member.name}",
            member,
            instruction=instruction(self.task.verify, opening, tests=tests),
            shown=shown,
            tree=self.tree,
            offers="patch",
        )
        return await self.offer(key, leg)

    async def _contest(self, key: str, name: str) -> Fault | None:
        within, legs = self.job.within(key), len(self._members)
        if not await self.job.extend_plan(key, legs, at_least=legs):
            return no_children()
        selector = self._selector(within, planned=True)
        if name == "compete":
            outcome = await race(within, CompeteParams(), selector)
        else:
            outcome = await climb(within, LadderParams(), selector)
        examined = {leg.id.rpartition("/")[2]: leg for leg in within.examined}
        offered = [examined[each.name] for each in reversed(self._members) if each.name in examined]
        if selector.objections:
            offered.sort(key=lambda leg: math.inf if (place := rank(leg.evidence)) is None else place)
        offered.sort(key=lambda leg: leg.id != outcome.winner)
        if outcome.status == "done":
            self.leg, self.tree, self.reviewed = offered[0], offered[0].patch, outcome.reviewed
            self.twins = outcome.twins
            return await self._confirm(key)
        if not (outcome.winner or selector.objections or outcome.exit_code is ExitCode.VERIFICATION_FAILED):
            return Fault(outcome.exit_code, outcome.reason)

        def fault_of(leg: Leg) -> Fault:
            fault = checks.check_change(within, self.task, leg, self._params)
            return fault or checks.why_not(within, leg, selector, outcome)

        # Rework goes to the first that it could help.
        self.leg, fault = min(
            ((leg, fault_of(leg)) for leg in offered), key=lambda each: not each[1].feedback
        )
        self.tree = self.leg.patch
        return fault

    async def _confirm(self, key: str) -> Fault | None:
        """What is left once the task's own verify command has passed."""
        fault = await check_commands(
            self.job, f"{key}/also-verify", self.task, self.others_to_verify(), self.tree
        )
        if fault or not self._params.review:
            return fault
        verdict, fault = await review(self.job, f"{key}/review", self.tree)
        self.reviews += [verdict] if verdict else []
        self.reviewed = not fault
        return fault

    async def _rework(self, key: str, fault: Fault) -> Fault | None:
        shown = dict(fault.feedback)
        if self.reworks == self._params.max_rework and (consult := self._params.consult):
            shown |= await self._advice(f"{key}/consult", consult)
        author = next(each for each in self._members if self.leg and self.leg.id.endswith(f"/{each.name}"))
        return await self._write(key, author, "A failed try at this is in your files. Put it right.", shown)

    async def _advice(self, key: str, consult: Member) -> dict[str, str]:
        if not await self.job.extend_plan(key, 1):
            return {}
        asked = "Do not do the task. Say briefly why this try at it failed, and how to put it right."
        leg = await self.job.run(
            key, consult.read_only(), instruction=asked, shown=self.account(), tree=self.tree
        )
        if leg.failure or not leg.text:
            await self.job.warn(f"{leg.id} gave no advice ({leg.failure}), so the rework has none.")
            return {}
        return {"a consultant's advice": clipped(leg.text)}

    def _brief(self) -> str:
        """The task as its members are told it. Digests cover a leg's task, so these sentences must stay."""
        task, params = self.task, self._params
        rules = [f"This is what is left open of: {task.part_of}"] if task.part_of else []
        if task.files:
            only = "Expect to change" if params.allow_extra_files else "Change only"
            rules.append(f"{only} these files: {', '.join(task.files)}")
        if params.task_file:
            rules.append(f"Leave {params.task_file} as it is, and its other tasks to others.")
        return "\n\n".join(filter(None, [task.title, task.text, "\n".join(rules)]))
