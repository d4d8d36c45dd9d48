"""The loop over a list: start the rounds that may run, and land each that passes.

Rounds are settled in the order in which they started, never in that in which they finish.
So nothing depends on timing, and a takeover or a replay builds the very same trees.
"""

import asyncio
from collections import deque
from collections.abc import Sequence

from council.errors import ExitCode
from council.records.tasks import Task
from council.strategy import Context, Member, Outcome
from council.tasklist import problems
from strategies.evidence.runs import NotRun
from strategies.plan import draft_tasks
from strategies.tasks.board import Board
from strategies.tasks.fault import Fault
from strategies.tasks.params import TasksParams
from strategies.tasks.rechecking import Landed, breaks, check_commands, doubts
from strategies.tasks.work import Work

MOST_PLANS = 3


class ListRun:
    """One run through a task list."""

    def __init__(self, job: Context, params: TasksParams, tasks: Sequence[Task], rounds: int = 0) -> None:
        """`rounds` have been used already."""
        self._job, self._params, self._tasks = job, params, tasks
        self._board, self._problems = Board(job, tasks), problems(list(tasks))
        self._running: deque[tuple[Work, asyncio.Task[None]]] = deque()
        self._landed: list[Landed] = []
        self._tree, self._rounds, self._plans = job.tree, rounds, 0
        self._capped = False

    async def to_the_end(self) -> Outcome:
        for task in self._tasks:
            status = "skipped" if task.done else "pending"
            await self._board.post(task, status=status, reason=self._problems.get(task.id))
        try:
            await self._start_what_may_run()
            while self._running:
                work, its_round = self._running.popleft()
                await its_round
                await self._settle(work)
                await self._start_what_may_run()
        finally:
            for _, its_round in self._running:
                its_round.cancel()
        for task in self._board.pending():
            await self._block_if_unusable(task)
        await self._board.close()
        return self._board.outcome(self._tree, verified=await self._recheck())

    async def _recheck(self) -> bool | None:
        """Whether every finished task's command passes on the last tree. None if that is not known."""
        if not self._params.recheck:
            known = all(each.task.verify in self._landed[-1].passed for each in self._landed)
            return known or None
        verified: bool | None = True
        try:
            async for task, fault in breaks(self._job, self._landed):
                await self._board.mark_broken(task, fault)
                verified = False
        except NotRun as error:
            reason = f"The finished tasks could not be verified together: {error}"
            self._board.stops.append(Fault(ExitCode.AGENTS_FAILED, reason))
            return None if verified else False
        return verified

    async def _start_what_may_run(self) -> None:
        for task in self._board.pending():
            beside = [work.task for work, _ in self._running]
            stopped = self._capped or (self._board.stops and self._params.pilot != "full")
            if stopped or len(beside) >= self._params.parallel or any(each.serialize for each in beside):
                return
            if await self._block_if_unusable(task) or self._board.unmet(task):
                continue
            if (task.serialize and beside) or not self._has_a_round():
                return
            await self._job.note(f"Task {task.title!r} starts.")
            await self._start(Work(self._job, self._params, task, self._landed))

    async def _block_if_unusable(self, task: Task) -> bool:
        if problem := self._problems.get(task.id):
            await self._board.block(task, Fault(ExitCode.NEEDS_PERSON, problem))
        return bool(problem)

    def _has_a_round(self) -> bool:
        if self._rounds >= self._params.max_rounds and not self._capped:
            self._capped = True
            reason = f"The run reached its cap of {self._params.max_rounds} rounds (--max-rounds)."
            self._board.stops.append(Fault(ExitCode.NEEDS_PERSON, reason))
        return not self._capped

    async def _start(self, work: Work) -> None:
        self._rounds += 1
        now = {"rounds": work.rounds + 1, "reason": work.fault.reason if work.fault else None}
        await self._board.post(work.task, status="running", **_history(work) | now)
        self._running.append((work, asyncio.create_task(work.run_round())))

    async def _settle(self, work: Work) -> None:
        if not work.fault and not await self._merge(work):
            return await self._again(work)
        if work.fault and work.fault.feedback and work.reworks < self._params.max_rework:
            await self._job.note(f"Task {work.task.title!r} goes back for rework. {work.fault.reason}")
            return await self._again(work)
        if self._params.pilot == "full":
            await self._replan(work)
        elif self._params.pilot == "copilot" and not work.fault:
            await self._ask_a_person(work)
        if work.fault:
            return await self._board.block(work.task, work.fault, **_history(work))
        return await self._land(work)

    async def _again(self, work: Work) -> None:
        if self._has_a_round():
            return await self._start(work)
        reason = f"No round was left for it. {work.fault.reason if work.fault else 'It had a conflict.'}"
        return await self._board.post(work.task, status="stopped", reason=reason, **_history(work))

    async def _merge(self, work: Work) -> bool:
        """Move its change onto what has landed since it began, and verify again. False on a conflict."""
        if not (since := self._landed[len(work.earlier) :]):
            return True
        name, key = work.task.id, f"round-{work.rounds}/merge"
        merged = await work.job.merge(key, {name: work.tree}, onto=self._tree)
        work.start_from(self._landed)
        if merged.conflicts:
            files = ", ".join(merged.conflicts[name])
            await self._job.note(f"Task {work.task.title!r} conflicts in {files}, and is redone.")
            return False
        work.tree = merged.patch
        work.beside += [each.task for each in since]
        owners = [work.task, *work.others_to_verify()]
        work.fault = await check_commands(
            work.job, f"{key}/verify", work.task, owners, work.tree, " after the merge"
        )
        return True

    async def _ask_a_person(self, work: Work) -> None:
        files = work.files()
        offer = {"tree": work.tree, "files": files, "reason": None}
        await self._board.post(work.task, status="unapproved", **_history(work) | offer)
        question = f"Task {work.task.title!r} has passed, and waits for your approval."
        if not await self._job.approval(work.task.id, question, about=work.tree.text):
            work.fault = Fault(ExitCode.REVIEW_FAILED, "A person rejected it.")

    async def _land(self, work: Work) -> None:
        files, self._tree = work.files(), work.tree
        passed = {each.verify or "" for each in (work.task, *work.others_to_verify())}
        self._landed.append(Landed(work.task, work.leg, work.tree, files, passed))
        landing = {"landed": len(self._landed), "tree": work.tree, "files": files, "reason": None}
        await self._board.post(work.task, status="done", exit_code=ExitCode.DONE, **_history(work) | landing)
        flags = work.leg.evidence.flags if work.leg and work.leg.evidence else ()
        for flag in (*flags, *doubts(work.task, files, work.earlier)):
            await self._job.warn(f"{work.task.id}: {flag}")
        await self._job.note(f"Task {work.task.title!r} is done.")

    async def _replan(self, work: Work) -> None:
        """Reach the task in steps. What they come to must pass the task's own checks, or is dropped."""
        shown: dict[str, str] = {}
        while (fault := work.fault) and fault.exit_code is not ExitCode.NEEDS_PERSON:
            if self._plans == MOST_PLANS or self._rounds >= self._params.max_rounds:
                return
            self._plans += 1
            key = f"plan-{self._plans}"
            try:
                steps = await ask_for_steps(work, key, self._params.consult or work.job.members[0], shown)
            except NoPlan as error:
                await self._job.warn(f"{work.task.id} was not re-planned: {error}")
                return
            failure = steps if isinstance(steps, str) else await self._follow(work, key, steps)
            if failure:
                await self._job.warn(f"{work.task.id}: {key} came to nothing. {failure}")
                shown[f"why {key} came to nothing"] = failure

    async def _follow(self, work: Work, key: str, steps: list[Task]) -> str | None:
        """Why the steps were not all done, if they were not."""
        within = self._job.within(f"{work.task.id}/{key}/steps", tree=self._tree)
        plainly = {"parallel": 1, "review": False, "recheck": False, "pilot": "autopilot"}
        run = ListRun(within, self._params.model_copy(update=plainly), steps, self._rounds)
        outcome = await run.to_the_end()
        work.rounds += run._rounds - self._rounds
        self._rounds = run._rounds
        last = run._landed[-1].leg if run._landed else None
        if outcome.status != "done" or last is None:
            return outcome.reason
        work.start_from(self._landed, key=f"{work.task.id}/{key}/result")
        await work.job.baseline()
        work.fault = await work.offer("check", last)
        return None


class NoPlan(Exception):
    """The planner failed, so asking it again would not help."""


async def ask_for_steps(work: Work, key: str, planner: Member, shown: dict[str, str]) -> list[Task] | str:
    """The steps, or why the reply breaks the rules of a task list."""
    if not await work.job.extend_plan(key, 1):
        raise NoPlan("no child is left for a planner")
    instruction = (
        "The try shown above failed, and is not in your files. "
        f"Plan another way to the task, in a few steps after which `{work.task.verify}` will pass."
    )
    drafted = await draft_tasks(work.job, key, planner, instruction=instruction, shown=work.account() | shown)
    if drafted.leg.failure:
        raise NoPlan(*drafted.faults)
    if drafted.faults:
        return " ".join(drafted.faults)
    # A planner does not choose how much is spent.
    fixed = {"strategy": "solo", "difficulty": work.task.difficulty}
    return [step.model_copy(update=fixed) for step in drafted.tasks]


def _history(work: Work) -> dict[str, object]:
    leg = work.leg.id if work.leg else None
    reviews = {"reviews": tuple(work.reviews), "reviewed": work.reviewed}
    return {"rounds": work.rounds, "leg": leg, "twins": work.twins, **reviews}
