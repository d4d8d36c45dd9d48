"""What a run of a list is told, and who works on each task."""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from council.errors import CouncilError, ExitCode
from council.records.models import ModelName
from council.records.roster import Difficulty, Member
from council.records.tasks import Task
from council.routing.tiers import classify
from council.strategy import Params, Seat
from council.tasklist import parse, problems

DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)


class TasksParams(Params):
    strategy: Literal["solo", "compete", "ladder"] = "solo"
    """For tasks that name none."""
    parallel: int = Field(1, ge=1, le=32)
    """The most tasks at once."""
    allow_extra_files: bool = False
    """A change outside a task's `files` does not block it."""
    review: bool = False
    """A reviewer on the judge's model must also pass each task."""
    recheck: bool = True
    """Finished tasks' commands must still pass after later tasks."""
    max_rework: int = Field(2, ge=0, le=20)
    """How often a task goes back after a failed verify or review."""
    max_rounds: int = Field(20, ge=1)
    """Tries at tasks in all, reworks included."""
    pilot: Literal["copilot", "autopilot", "full"] = "autopilot"
    """copilot waits for approval after each task; full may re-plan around a blocked one."""
    difficulty: Difficulty | None = None
    """For tasks that name none. Without it, their wording decides."""
    consult: Annotated[Member | None, Seat()] = None
    """Advises before the last rework, and re-plans. By default, the consult tier."""
    tiers: dict[Difficulty, Member] = Field(default_factory=dict)
    """Filled in from the settings, unless -m or --team is given."""
    task_file: str | None = None
    """Filled in by `council tasks`. No member may change it."""
    verify: str | None = None
    """Filled in from --verify: the command of tasks that name none."""
    subtasks: bool = False
    """Filled in: an open box under a ticked one is a task. Jobs stored without this keep their tasks."""

    def read(self, text: str) -> list[Task]:
        source = self.task_file or "the task"
        if tasks := parse(text, source, verify=self.verify, subtasks=self.subtasks):
            return tasks
        raise CouncilError(
            f"There are no tasks in {source}. Write each as `- [ ] Title`, with a `verify:` line under it.",
            ExitCode.NEEDS_PERSON,
        )

    def runnable(self, text: str) -> list[Task]:
        unusable = problems(tasks := self.read(text))
        return [task for task in tasks if not task.done and task.id not in unusable]

    def strategy_of(self, task: Task) -> str:
        return task.strategy or self.strategy

    def difficulty_of(self, task: Task) -> Difficulty:
        named = next((each for each in DIFFICULTIES if each == task.difficulty), None)
        return named or self.difficulty or classify(f"{task.title}\n{task.text}")

    def members_for(self, task: Task, roster: Sequence[Member]) -> tuple[Member, ...]:
        strategy, difficulty = self.strategy_of(task), self.difficulty_of(task)
        if strategy == "compete":
            return tuple(roster)
        if strategy == "ladder":
            upwards = DIFFICULTIES[DIFFICULTIES.index(difficulty) :]
            rungs = [self.tiers[tier] for tier in upwards if tier in self.tiers]
            return self.one_a_model(rungs) or tuple(roster)
        first = roster[0].model_copy(update={"tier": difficulty}) if task.difficulty else roster[0]
        return (self.tiers.get(difficulty, first),)

    @staticmethod
    def one_a_model(members: Sequence[Member]) -> tuple[Member, ...]:
        first: dict[str, Member] = {}
        for member in members:
            first.setdefault(ModelName.parse(member.model or "").plain, member)
        return tuple(first.values())
