"""What blocks a task before a token is spent on it."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from tree_sitter import Node

from council import bash
from council.records.tasks import Task
from council.tasklist.values import name_key

_MOST_HINTS = 10
"""Of "Did you mean", since each compares a name with every other."""
_ALWAYS_PASS = ("true", ":", "echo", "pwd", "sleep")
_MAY_FAIL_ANYWAY = re.compile(
    r"\b(exit(?! 0(\s|;|$))|set|trap|eval|exec|source)\b|(^|[\s;(&|{])\.\s|\$\{\w+:?\?|<"
)
"""Whatever can end a line early, and a redirection from a file that may be missing."""


def problems(tasks: Sequence[Task]) -> dict[str, str]:
    """Why each open task cannot run, by id. A task that only needs such a one is not listed."""
    waiting = {task.id: set(task.needs) for task in tasks if not task.done}
    ids = {task.id for task in tasks}
    lost = [task for task in tasks if not task.done and not ids.issuperset(task.needs)]
    unknown = {task.id: _needs_problem(task, tasks, ids, hint=n < _MOST_HINTS) for n, task in enumerate(lost)}
    found = {
        task.id: _verify_problem(task)
        or unknown.get(task.id)
        or _cycle_problem(task, waiting)
        or _files_problem(task)
        for task in tasks
        if not task.done
    }
    return {task_id: problem for task_id, problem in found.items() if problem}


def cannot_fail(command: str) -> bool:
    """Whether a command plainly ends in one that always passes, as `true` and `make || echo no` do.

    Any other counts as a real check. One that passes before the task is done gets a warning then.
    """
    root = bash.parse(command)
    try:
        return not (root.has_error or _MAY_FAIL_ANYWAY.search(command)) and _always_passes(root)
    except RecursionError:
        return False


def _always_passes(node: Node) -> bool:
    parts = [each for each in node.named_children if each.type != "comment"]
    match node.type:
        case "program" | "subshell" | "compound_statement":
            return all(map(_always_passes, parts[-1:]))
        case "redirected_statement":
            return _always_passes(parts[0])
        case "list" | "pipeline":
            is_either = any(each.type == "||" for each in node.children)
            return (any if is_either else all)(map(_always_passes, parts))
        case "command":
            words = bash.words_of(node)
            return re.sub("^(/usr)?/bin/", "", words[0] or "") in _ALWAYS_PASS or words == ["exit", "0"]
    return False


def _verify_problem(task: Task) -> str | None:
    remedy = "Give it one that fails until the task is done."
    if not task.verify:
        return f"It has no `verify` command. {remedy} --verify is the default for tasks with no such line."
    if cannot_fail(task.verify):
        return f"Its `verify` command, `{task.verify[:200]}`, cannot fail. {remedy}"
    return None


def _needs_problem(task: Task, tasks: Sequence[Task], ids: set[str], *, hint: bool) -> str:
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


def _cycle_problem(task: Task, waiting: Mapping[str, set[str]]) -> str | None:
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


def _files_problem(task: Task) -> str | None:
    if outside := [path for path in task.files if path.startswith(("../", "~/"))]:
        return f"Its `files` names {outside[0]!r}. Write paths from the top of the repository."
    return None
