"""What a job is asked to run: a strategy, a preset or a flow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from council.errors import CouncilError
from council.producer.drafts.casting import Cast, cast
from council.producer.drafts.flows import cast_flow, find_flow, flow_strategy
from council.producer.drafts.presets import cast_preset, find_preset, outranked, strategy_of
from council.producer.drafts.tasks import cast_tasks
from council.producer.options import JobOptions
from council.repo.locate import find_root
from council.strategy.definition import Strategy, find, installed


@dataclass(frozen=True)
class Choice:
    name: str
    strategy: Strategy[Any]
    cast: Callable[..., Cast]
    """`casting.cast`, less its first argument."""


def choose(name: str, cwd: Path, options: JobOptions) -> Choice:
    if name != "flow" and options.get("flow"):
        raise CouncilError(f'`flow` goes with strategy="flow", not {name!r}.')
    if name not in ("flow", "tasks") and name in installed():
        return Choice(name, find(name), partial(cast, find(name)))
    where = cwd / Path(options.get("repo") or ".").expanduser()
    project = find_root(where if where.is_dir() else cwd)
    if name == "tasks":
        if options.get("start_from"):
            raise CouncilError("--from does not go with a task list. Apply that job first.")
        return Choice(name, find(name), partial(cast_tasks, options, project))
    if name == "flow":
        phases = find_flow(options.get("flow"), cwd, project)
        return Choice(name, flow_strategy(phases), partial(cast_flow, phases))
    preset = outranked(find_preset(name, cwd, project), options, project)
    return Choice(*strategy_of(preset), partial(cast_preset, preset))
