"""What blocks a task before a token is spent on it."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from council.records.tasks import Task
from council.tasklist.values import name_key

# Each compares a name with every other.
_MOST_HINTS = 10


def problems(tasks: Sequence[Task]) -> dict[str, str]:
    """Why each open task cannot run, by id. A task that only needs such a one is not listed."""
    waiting = {task.id: set(task.needs) for task in tasks if not task.done}
    ids = {task.id for task in tasks}
    lost = [task for task in tasks if not task.done and not ids.issuperset(task.needs)]
    unknown = {task.id: _of_needs(task, tasks, ids, hint=n < _MOST_HINTS) for n, task in enumerate(lost)}
    found = {
        task.id: _of_verify(task) or unknown.get(task.id) or _of_cycle(task, waiting) or _of_files(task)
        for task in tasks
        if not task.done
    }
    return {task_id: problem for task_id, problem in found.items() if problem}


def _of_verify(task: Task) -> str | None:
    from council.tasklist.shell import cannot_fail

    remedy = "Give it one that fails until the task is done."
    if not task.verify:
        return f"It has no `verify` command. {remedy} --verify is the default for tasks with no such line."
    if cannot_fail(task.verify):
        return f"Its `verify` command, `{task.verify[:200]}`, cannot fail. {remedy}"
    return None


def _of_needs(task: Task, tasks: Sequence[Task], ids: set[str], *, hint: bool) -> str:
    name = next(need for need in task.needs if need not in ids)
    key = name_key(name)
    if lines := [str(other.line) for other in tasks if name_key(other.title) == key]:
        return (
            f"It `needs` {name!r}, the title on lines {' and '.join(lines)}. Give the one you mean an `id`."
        )
    others = [other for other in tasks if hint and other.id != task.id]
    names = {each[:60].casefold(): each for other in others for each in (other.id, other.title)}
    nearest = get_close_matches(name[:60].casefold(), names, n=1)
    remedy = f"Did you mean {names[nearest[0]]!r}?" if nearest else "Name a task by its title or its id."
    return f"It `needs` {name[:200]!r}, an unknown task. {remedy}"


def _of_cycle(task: Task, waiting: Mapping[str, set[str]]) -> str | None:
    reached_from: dict[str, str] = {}
    queue = [task.id]
    for current in queue:
        for need in sorted(waiting.get(current, set()).difference(reached_from)):
            reached_from[need] = current
            queue.append(need)
    if task.id not in reached_from:
        return None
    cycle = [task.id, reached_from[task.id]]
    while cycle[-1] != task.id:
        cycle.append(reached_from[cycle[-1]])
    return f"Its `needs` form a cycle: {' -> '.join(reversed(cycle))}. Remove one of them."


def _of_files(task: Task) -> str | None:
    if outside := [path for path in task.files if path.startswith(("../", "~/"))]:
        return f"Its `files` names {outside[0]!r}. Write paths from the top of the repository."
    return None
