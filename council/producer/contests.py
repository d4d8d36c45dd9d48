"""The contests within a job. Voters, reviewers and lone members compete with nobody."""

from collections.abc import Iterator
from typing import Any, cast

from council.records.job import JobSpec
from council.records.phase import Phase
from council.records.tasks import TaskResult
from council.store import Store
from council.store.history import Contest
from council.strategy.definition import find

_UNRIVALLED = ("solo", "ladder")
"""Strategies with no contest. They may have an arbiter, but it reads one candidate."""


def contests_in(store: Store, whole: Contest) -> list[Contest]:
    """The job itself, or else a flow's judged phases, or a list's tasks that were competed for."""
    if whole.strategy not in ("flow", "tasks"):
        return [] if whole.strategy in _UNRIVALLED else [whole]
    if not store.jobs.summaries([whole.job]):  # It has just been deleted.
        return []
    spec, stages = store.jobs.spec(whole.job), {each.id: each for each in store.jobs.stages(whole.job)}
    found = []
    for name, members, verifies in _phases(spec) if whole.strategy == "flow" else _tasks(spec):
        legs = [leg for leg in whole.legs if leg.id.startswith(f"{name}/") and leg.member in members]
        if whole.strategy == "tasks":  # A member may also plan, and do the steps of a plan.
            legs = [leg for leg in legs if leg.id.endswith(f"/{leg.member}") and "/plan-" not in leg.id]
        if legs:
            own = {"stage": name, "verifies": verifies, "winners": _winners(stages.get(name)), "legs": legs}
            found.append(whole._replace(**cast(Any, own), choices=()))
    return found


def _phases(spec: JobSpec) -> Iterator[tuple[str, set[str], bool]]:
    """Each one's id, its members' names, and whether they were verified."""
    for phase in cast(Any, spec.params["phases"]):
        if phase["judges"] and phase["strategy"] not in _UNRIVALLED:
            yield (
                phase["id"],
                {each["name"] for each in phase["members"]},
                phase["verify"] and bool(spec.verify),
            )


def _tasks(spec: JobSpec) -> Iterator[tuple[str, set[str], bool]]:
    params = find("tasks").parse(spec.params)
    for task in params.read(spec.task):
        if params.strategy_of(task) == "compete":
            yield task.id, {each.name for each in spec.members}, True


def _winners(stage: Phase | TaskResult | None) -> list[str]:
    if stage is None:
        return []
    winner = stage.winner if isinstance(stage, Phase) else stage.leg if stage.landed else None
    return [winner, *stage.twins] if winner else []
