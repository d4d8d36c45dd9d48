"""A built suite as YAML that is fit to read and edit."""

import json
import textwrap
from collections.abc import Mapping, Sequence

from council.evaluation.suite import Arm, SuiteTask


def suite_text(arms: Sequence[Arm], tasks: Sequence[SuiteTask], repo: str) -> str:
    """The tasks share their repository and commands, which the first one states."""
    lines = [
        "# Each task is a commit. Members start from its parent, and its tests are hidden from them.",
        "# Reword or delete a task whose message does not say enough to pass those tests.",
        "arms:",
    ]
    for arm in arms:
        lines += [f"  {json.dumps(arm.name)}:", *_entries({"strategy": arm.strategy, **arm.options}, "    ")]
    lines.append("tasks:")
    for task in tasks:
        lines.append(f"  {json.dumps(task.name)}:")
        if task is tasks[0]:
            lines += ["    <<: &shared", f"      verify: &verify {json.dumps(task.hidden.check)}"]
            lines += _entries({"repo": repo, "setup": task.options.get("setup")}, "      ")
        else:
            lines.append("    <<: *shared")
        if task.options["verify"] != task.hidden.check:
            lines.append(
                f"    verify: {json.dumps(task.options['verify'])}  # Some tests fail after the commit."
            )
        lines += [f'    ref: "{task.ref}"', f'    hidden: {{ref: "{task.hidden.ref}", check: *verify}}']
        lines += ["    task: |", textwrap.indent(task.text, "      ")]
    return "\n".join(lines) + "\n"


def _entries(values: Mapping[str, object], indent: str) -> list[str]:
    """JSON is YAML, and its quoting holds any text."""
    return [f"{indent}{key}: {json.dumps(value)}" for key, value in values.items() if value is not None]
