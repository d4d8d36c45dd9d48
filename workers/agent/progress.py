"""Whether a member near its step cap is still getting somewhere, read from its transcript alone."""

import re
from collections.abc import Sequence

from council.records.transcript import Step

# As pytest, cargo, jest and mocha print it; then as unittest, JUnit and TAP do.
_FAILING = re.compile(
    r"\b(\d{1,9}) fail(?:ed|ing|ures?)\b|(?:\bfailures[=:] ?|# fail )(\d{1,9})", re.IGNORECASE
)


def is_progressing(steps: Sequence[Step], cap: int) -> bool:
    """In the last quarter of its first `cap` replies it reached a new tree, or its fewest failing tests yet.

    Later steps are not read, so an extension once earned stays earned.
    """
    replies, trees, fewest = 0, set(), None
    for step in steps:
        replies += step.role == "assistant"
        if replies > cap:
            break
        failing = _failing(step)
        is_new = step.new_tree is not None and step.new_tree not in trees
        is_better = failing is not None and fewest is not None and failing < fewest
        if (is_new or is_better) and replies > cap * 3 // 4:
            return True
        trees.add(step.new_tree)
        if is_better or fewest is None:
            fewest = failing
    return False


def _failing(step: Step) -> int | None:
    ran_a_command = step.role == "tool" and any(call.name == "bash" for call in step.calls)
    counts = _FAILING.findall(step.text) if ran_a_command else []
    return int("".join(counts[-1])) if counts else None
