"""The repository that a job works on: finding it, taking its snapshot, and how commands run in it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from council.config.schema import Settings
from council.errors import CouncilError
from council.options import OPTIONS, JobOptions
from council.producer.producer import Producer
from council.records.project import Project
from council.repo.delivery.transaction import locked
from council.repo.ignored import find_left_out
from council.repo.locate import find_root
from council.repo.snapshot import Taken, take_snapshot
from council.strategy.definition import Strategy


def find_repository(cwd: Path, strategy: Strategy[Any], options: JobOptions) -> Path | None:
    """The root of the job's repository, or None for a job that has none."""
    given = options.get("repo")
    if not given and not strategy.needs_repository:
        for name in (
            name for name, option in OPTIONS.items() if option.needs_repository and options.get(name)
        ):
            raise CouncilError(f"{OPTIONS[name].flags[-1]} needs a repository. Add --repo DIR.")
        return None
    where = cwd / Path(given or ".").expanduser()
    if not where.is_dir():
        raise CouncilError(f"--repo: there is no folder {where}.")
    if (root := find_root(where)) is None:
        raise CouncilError(
            f"{where.resolve()} is not in a git repository. Run `git init` there, or pass --repo DIR."
        )
    if str(root).encode(errors="replace") != bytes(root):
        raise CouncilError(f"The repository's path, {root}, is not UTF-8. Rename the folder.")
    return root


def snapshot(producer: Producer, root: Path, settings: Settings, ref: str | None) -> Taken:
    """Store the repository's files in Redis, as they are now or at `ref`."""
    with locked(root, producer.notify):
        taken = take_snapshot(
            root, producer.store.blobs, ref=ref, copy=settings.copy_files, history=settings.history
        )
    if root in producer.cwd.resolve().parents:
        producer.notify(f"Members and commands start in the repository's root, {root}.")
    for notice in taken.notices:
        producer.notify(notice)
    return replace(
        taken, project=with_settings(taken.project, settings, ignored=find_left_out(taken.project))
    )


def with_settings(project: Project, settings: Settings, **fields: object) -> Project:
    """The project with the settings that say how its commands run, and with these other fields."""
    required = project.sandbox_required or settings.sandbox == "required"
    return project.model_copy(update=settings.options_for(Project) | {"sandbox_required": required} | fields)
