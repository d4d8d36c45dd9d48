"""From a task file to a job of the `tasks` strategy."""

import hashlib
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, get_args

from council.config.reading.files import read_text
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.errors import CouncilError, ExitCode
from council.options import JobOptions
from council.records.job import JobSpec
from council.records.roster import Difficulty, Member
from council.repo.locate import find_root
from council.routing.tiers import model_for, unset_tier
from council.strategy.definition import find, snake_cased
from council.submit.members import Brief, Lineup, line_up, seated
from council.submit.recipe import Recipe
from council.tasklist import problems

DEFAULT_FILE = "tasks.md"
DEADLINE_SECONDS = 120 * 60


def find_list(given: str | Path | None, cwd: Path, repo: str | Path | None) -> Path:
    """Here, or else in the repository's root. With --repo, the default file is only looked for there."""
    where = cwd / Path(repo or ".").expanduser()
    root = (find_root(where) if where.is_dir() else None) or where
    name = Path(given or DEFAULT_FILE).expanduser()
    places = [cwd / name if given else where / name, root / name]
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise CouncilError(
        f"There is no task file {places[0]}. Write one, name another, or have `council plan GOAL` draft it."
    )


def read_list(path: Path) -> str:
    if (text := read_text(path)).strip():
        return text
    raise CouncilError(f"There are no tasks in {path}: it is empty.", ExitCode.NEEDS_PERSON)


@dataclass(frozen=True)
class ListRecipe(Recipe):
    """A task list. The job's task is the text of the list, and its tasks decide who is needed."""

    options: JobOptions
    root: Path | None

    @classmethod
    def read(cls, name: str, options: JobOptions, cwd: Path, project: Path | None) -> Self:
        if options.get("start_from"):
            raise CouncilError("--from does not go with a task list. Apply that job first.")
        return cls(name, find(name), options, project)

    def line_up(self, brief: Brief) -> Lineup:
        settings, values = brief.settings, self._params(brief)
        params = self.strategy.parse(values | {"consult": None})
        tasks = params.runnable(brief.task)
        kinds = {params.strategy_of(task) for task in tasks}

        has_roster = bool(settings.team or settings.members)
        tiers = {}
        if settings.tiers and not (self.options.get("models") or self.options.get("team")):
            needed = {params.difficulty_of(task) for task in tasks}
            # A tier that no task will use needs no key.
            wanted = get_args(Difficulty) if kinds != {"solo"} else sorted(needed)
            tiers = {tier: member for tier in wanted if (member := _on_tier(tier, brief.rosters, settings))}
            if not has_roster and (unset := sorted(needed - tiers.keys())):
                raise unset_tier(unset[0])
        roster = () if has_roster else params.one_a_model(list(tiers.values()))
        judged = replace(self.strategy, judged=params.review or "compete" in kinds)
        lineup = line_up(judged, replace(brief, params=values | {"tiers": tiers}, members=roster))

        others = [each.model_copy(update={"tier": each.tier or "consult"}) for each in lineup.others]
        seats = lineup.params.model_copy(update={"consult": next(iter(others), None)})
        unseated = [member for member in tiers.values() if member not in lineup.members]
        return replace(lineup, params=seats, others=(*others, *unseated))

    def _params(self, brief: Brief) -> dict[str, object]:
        """The user's parameters, with those that come from options and settings."""
        settings = brief.settings
        values = snake_cased(brief.params) | {"task_file": _name(self.options, self.root), "subtasks": True}
        # The setting alone is not a reason to tick a task that names no check.
        if self.options.get("verify"):
            values["verify"] = settings.verify
        if settings.difficulty not in (None, "auto"):
            values["difficulty"] = settings.difficulty
        if consult := settings.tiers.get("consult"):
            values.setdefault("consult", consult)
        return values

    @staticmethod
    def complete(spec: JobSpec, options: JobOptions, root: Path | None) -> JobSpec:
        """A list runs unattended, so it gets a deadline, and a lock against a second run."""
        limits = spec.limits.model_copy(update={"deadline": spec.limits.deadline or DEADLINE_SECONDS})
        update = {"limits": limits, "verify": None, "task_file": _name(options, root)}
        if path := options.get("task_file"):
            place = os.fsencode(f"{socket.gethostname()}\0{Path(path).resolve()}")
            update["lock"] = hashlib.sha256(place).hexdigest()[:16]
        return spec.model_copy(update=update)


def foreseen_stops(spec: JobSpec) -> Iterator[str]:
    """Warnings of what will block a task or stop the run, better heard now than the next morning."""
    tasks = find("tasks").parse(spec.params).read(spec.task)
    unusable = problems(tasks)
    then = "" if spec.params["pilot"] == "full" else ", and the run will stop there"
    for task in tasks:
        if task.id in unusable:
            yield f"task {task.title!r} (line {task.line}) will be blocked{then}. {unusable[task.id]}"
            then = ""
    count, rounds = sum(not task.done for task in tasks) - len(unusable), spec.params["max_rounds"]
    if isinstance(rounds, int) and count > rounds:
        yield f"{count} tasks are open, and the run will stop after {rounds} rounds. Raise --max-rounds."


def _name(options: JobOptions, root: Path | None) -> str | None:
    if not (given := options.get("task_file")):
        return None
    path = Path(given).resolve()
    return (path.relative_to(root) if root and path.is_relative_to(root) else path).as_posix()


def _on_tier(tier: Difficulty, rosters: Rosters, settings: Settings) -> Member | None:
    if (model := model_for(tier, settings)) is None:
        return None
    operator = rosters.member("operator", "[tiers]").model_copy(update={"tier": tier})
    return seated(operator, f"operator-{tier}", model, settings)
