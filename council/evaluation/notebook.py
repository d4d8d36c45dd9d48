"""What a run has done so far, on disk: enough to go on, and to score again, without a request."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import Timeout
from pydantic import ValidationError

from council.errors import CouncilError
from council.paths import state_dir
from council.records.base import Record, Value
from council.records.project import Patch, Project
from council.records.usage import Usage
from council.repo.folders import lock_for

R = TypeVar("R", bound=Record)


class TrialJob(Value):
    """A job that was started for a trial, and what it spent."""

    id: str
    redis: str
    """Where it was submitted, with the password masked."""
    budget_tokens: int
    lowered: bool
    """The run had less left than the arm's own budget."""
    submitted: bool = False
    usage: Usage | None = None
    """None until it has ended."""
    seconds: float = 0.0


class Offer(Value):
    """What an arm made of a task."""

    candidates: dict[str, Patch]
    """By leg. A member that changed nothing offers the empty patch."""
    winner: Patch | None
    decided_by: str | None
    usage: Usage
    """Of the legs that it rests on, whichever job paid for them."""


class Trial(Record):
    """One arm's try at one task. It has further jobs only if the first was kept from finishing."""

    jobs: tuple[TrialJob, ...] = ()
    offer: Offer | None = None
    hindrance: str | None = None
    """Why its latest job says nothing of the arm."""


class Frozen(Record):
    """A task's snapshot, kept so that every arm starts from the same one."""

    project: Project


class Scores(Record):
    """Which patches have passed one hidden check."""

    passed: dict[str, bool] = {}
    """By the patch's digest."""
    required: tuple[str, ...] | None = None
    """Once the task's real commit has been run: the tests that it passes, or none if it passes the check."""


class Notebook:
    """The folder in which a run keeps its records."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, kind: type[R], key: str) -> R | None:
        path = self._path(kind, key)
        try:
            return kind.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise CouncilError(f"{path} is damaged. Restore it, or start afresh with --run NAME.") from None

    def read_all(self, kind: type[R]) -> dict[str, R]:
        keys = sorted(path.stem for path in self._path(kind, "*").parent.glob("*.json"))
        return {key: record for key in keys if (record := self.read(kind, key))}

    def write(self, key: str, record: Record) -> None:
        path = self._path(type(record), key)
        path.parent.mkdir(exist_ok=True)
        with path.with_suffix(".new").open("wb") as file:
            file.write(record.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())
        path.with_suffix(".new").replace(path)

    def _path(self, kind: type[Record], key: str) -> Path:
        return self.folder / kind.__name__.lower() / f"{key}.json"


@contextmanager
def open_notebook(suite: Path, run: str) -> Iterator[Notebook]:
    """Lock a run's notebook. One command holds it at a time, since two would each spend the budget."""
    folder = state_dir() / "evaluations" / digest([suite, run])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = lock_for(folder).acquire(timeout=0)
    except Timeout:
        raise CouncilError(f"Another `council eval` is running {suite}. Wait for it, or stop it.") from None
    with held:
        yield Notebook(folder)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]
