"""Where each task of a list stands."""

from collections.abc import Sequence

from council.errors import ExitCode
from council.records.tasks import Task, TaskResult
from council.strategy import Context, Outcome, Patch
from strategies.tasks.fault import Fault


class Board:
    """Keeps and publishes each task's status, and sums them up as the job's outcome."""

    def __init__(self, job: Context, tasks: Sequence[Task]) -> None:
        self._job, self._tasks = job, tasks
        self.results = {
            task.id: TaskResult(id=task.id, title=task.title, place=place) for place, task in enumerate(tasks)
        }
        self.stops: list[Fault] = []

    async def post(self, task: Task, **changed: object) -> None:
        """Change a task's result and journal it, so that a finished task outlasts whatever ends the job."""
        self.results[task.id] = result = self.results[task.id].model_copy(update=changed)
        tree = None if result.tree is None else result.tree.model_dump(mode="json")
        stored = result.model_dump(mode="json") | {"tree": tree}
        key = f"{TaskResult.JOURNAL_PREFIX}{result.place}:{result.progress}"
        await self._job.remember(f"{key}:{result.rounds}" if result.status == "running" else key, stored)

    async def block(self, task: Task, fault: Fault, **more: object) -> None:
        self.stops.append(Fault(fault.exit_code, f"Task {task.title!r} is blocked. {fault.reason}"))
        why = {"reason": fault.reason, "exit_code": fault.exit_code}
        await self.post(task, status="blocked", tree=None, files=(), **why, **more)

    async def mark_broken(self, task: Task, fault: Fault) -> None:
        """Note that a later task broke this one. Its change stays, as others are built on it."""
        self.stops.append(
            Fault(fault.exit_code, f"Task {task.title!r} was done, but is broken: {fault.reason}")
        )
        await self.post(task, status="broken", reason=fault.reason, exit_code=fault.exit_code)

    def unmet(self, task: Task) -> list[str]:
        return [name for name in task.needs if self.results[name].status not in ("done", "skipped")]

    def pending(self) -> list[Task]:
        return [task for task in self._tasks if self.results[task.id].status == "pending"]

    async def close(self) -> None:
        """Say why each task that never started did not."""
        for task in self.pending():
            if unmet := self.unmet(task):
                await self.post(task, status="waiting", reason=f"It needs {', '.join(unmet)}.")
            else:
                await self.post(task, status="stopped", reason="The run stopped before its turn.")

    def outcome(self, tree: Patch, *, verified: bool | None) -> Outcome:
        """The job's outcome. The first stop gives the exit code."""
        statuses = [result.status for result in self.results.values() if result.status != "skipped"]
        tally = f"Tasks done: {statuses.count('done')} of {len(statuses)}."
        reviewed = all(result.reviewed for result in self.results.values() if result.landed)
        kept = (
            {"answer": tree.text, "patch": tree, "verified": verified, "reviewed": reviewed} if tree else {}
        )
        if not self.stops:
            return Outcome.done(tally if statuses else "Every task is ticked already.", **kept)
        reason = "\n".join([tally, *(stop.reason for stop in self.stops)])
        if self.stops[0].exit_code is ExitCode.NEEDS_PERSON:
            return Outcome.undecided(reason, **kept)
        return Outcome.failed(reason, self.stops[0].exit_code, **kept)
