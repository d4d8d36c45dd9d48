"""The `tasks` strategy. The job's task is the text of the list."""

from council.errors import CouncilError
from council.records.tasks import Task
from council.strategy import Context, Outcome, Plan, Seats, strategy
from strategies.tasks.params import TasksParams
from strategies.tasks.run import ListRun
from strategies.tasks.work import CONTESTS


def plan(seats: Seats, params: TasksParams) -> Plan:
    """Members join the plan round by round, so that an early task is not held to an even share."""
    if params.review and not seats.judges:
        raise CouncilError("A review needs a model. Run `council tasks --review --judge MODEL`.")
    tasks = params.runnable(seats.task)[: params.max_rounds]
    contests = [_contest_plan(seats, params, task) for task in tasks if params.strategy_of(task) in CONTESTS]
    return Plan(
        # Seats that are never taken: they keep any one leg from being allowed all the tokens.
        members=max(0, min(params.parallel, len(tasks)) - 1),
        arbiters=sum(each.arbiters for each in contests),
        arbiter_tokens=sum(each.arbiter_tokens for each in contests),
    )


def _contest_plan(seats: Seats, params: TasksParams, task: Task) -> Plan:
    contest, members = CONTESTS[params.strategy_of(task)], params.members_for(task, seats.members)
    judges = seats.judges if contest.judged else ()
    try:
        return contest.plan(Seats(task.title + task.text, members, judges, task.verify), contest.parse({}))
    except CouncilError as error:
        raise CouncilError(f"{error} (This is task {task.title!r}.)") from None


@strategy(TasksParams, plan, code="always")
async def tasks(job: Context, params: TasksParams) -> Outcome:
    """Works through a Markdown task list, each task on top of the last, believing only what verifies."""
    return await ListRun(job, params, params.read(job.task)).to_the_end()
