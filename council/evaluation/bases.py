"""The tree that a task starts from: the same for every arm, and with nothing hidden in it."""

import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError
from council.evaluation.later_copies import later_copies
from council.evaluation.notebook import Frozen, Notebook, digest
from council.evaluation.suite import SuiteTask
from council.producer.producer import Producer
from council.records.project import Project
from council.repo.folders import file_size
from council.repo.git import Git
from council.repo.locate import find_root
from council.repo.private import PrivateRepo
from council.repo.snapshot import MAX_SNAPSHOT_BYTES, take_snapshot
from council.submit.project import with_settings


class Base:
    """One task's starting tree and settings."""

    def __init__(
        self, producer: Producer, notebook: Notebook, hidden: set[Path], task: SuiteTask, scratch: Path
    ) -> None:
        self._producer, self._notebook, self._hidden, self._task = producer, notebook, hidden, task
        self._key = digest(task.as_members_see_it)
        self._staging = scratch / self._key
        self._taken: Project | None = None
        self._later_copies: set[Path] | None = None

    @cached_property
    def root(self) -> Path:
        """The task's repository, or else a new one that holds its files."""
        task, root = self._task, self._staging
        if task.repo:
            return task.repo
        root.mkdir()
        Git(root).run("init", "--quiet", "--template=")
        for path, text in task.files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())
        for path in list_files(task.folder, MAX_SNAPSHOT_BYTES) if task.folder else ():
            assert task.folder
            if not any(map((task.folder / path).is_relative_to, self._hidden)):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(task.folder / path, root / path, follow_symlinks=False)
        return root

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root, self._task.options)

    def project(self) -> Project:
        """The task's snapshot, as it was when the first arm started on it."""
        frozen = self._notebook.read(Frozen, self._key)
        project = frozen.project if frozen else self._taken
        if project is None or not self._producer.store.blobs.keep(project.blobs):
            project = self._taken = self._take()
        if frozen and frozen.project.snapshot.commit != project.snapshot.commit:
            raise CouncilError(
                "its snapshot is gone from Redis, and its files have changed since. "
                "Put them back, or start afresh with --run NAME."
            )
        unsettled = project.model_copy(update={"sandbox_required": False})  # It may be from an earlier run.
        sealed = self._task.hidden.ref is not None
        if sealed and self._later_copies is None:
            self._later_copies = later_copies(project)
        covered = self._covered() | (self._later_copies or set())
        return with_settings(
            unsettled, self.settings, covered=tuple(sorted(map(str, covered))), sealed=sealed
        )

    def freeze(self, project: Project) -> None:
        self._notebook.write(self._key, Frozen(project=project))

    def _take(self) -> Project:
        root = self.root
        inside = [str(path.relative_to(root)) for path in self._hidden if root in path.parents]
        taken = take_snapshot(
            root,
            self._producer.store.blobs,
            ref=self._task.ref,
            copy=self.settings.copy_files,
            leave_out=inside,
            history=False,  # An earlier commit may hold the hidden files, or the answer.
        )
        for notice in taken.notices if self._task.repo else ():
            self._producer.notify(f"{self._task.name}: {notice}")
        return taken.project

    def _covered(self) -> set[Path]:
        """Where a member's shell could read the hidden files on disk, or in a repository's history."""
        return {find_root(path) or (path if path.is_dir() else path.parent) for path in self._hidden}


def list_files(folder: Path, most_bytes: int) -> list[str]:
    """A folder's files, less those that its own .gitignore files name."""
    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        repo = PrivateRepo(Path(scratch), folder)
        repo.create()
        listed = repo.git.records("ls-files", "-z", "--others", "--exclude-standard")
    sizes = {path: size for path in listed if (size := file_size(folder, path)) is not None}
    if sum(sizes.values()) > most_bytes:
        raise CouncilError(f"{folder} is over the limit of {most_bytes >> 20:,} MiB. Take files out of it.")
    return sorted(sizes)
