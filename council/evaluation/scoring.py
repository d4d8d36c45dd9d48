"""Running a task's hidden check on patches, in a job that has no model legs."""

import hashlib
import io
import tarfile
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath

from council.errors import CouncilError
from council.evaluation.bases import Base, list_files
from council.evaluation.notebook import Notebook, Scores, digest
from council.evaluation.suite import SuiteTask
from council.producer.producer import Draft, Producer, new_job_id
from council.records.job import JobSpec, Limits, Plan
from council.records.project import CopiedFile, Patch, Project
from council.records.result import Job
from council.repo.packs import put_chunks

MAX_HIDDEN_BYTES = 100 * 1024 * 1024
UNCHANGED = Patch()


class Scorer:
    """Runs a task's hidden check on patches. Each is checked once, until the check or its files change."""

    def __init__(self, producer: Producer, notebook: Notebook, task: SuiteTask, base: Base) -> None:
        self._producer, self._notebook, self._task, self._base = producer, notebook, task, base

    def passed(self, patches: Iterable[Patch]) -> list[bool | None]:
        """Whether each patch passes. None where the workers failed to run the check."""
        project, wanted = self._base.project(), [(digest(patch.text), patch) for patch in patches]
        key = digest([project.snapshot.commit, project.setup, self._task.hidden.check, self._archive_name])
        known = dict((self._notebook.read(Scores, key) or Scores()).passed)
        if new := {name: patch for name, patch in wanted if name not in known}:
            job = self._run(project, new)
            known |= {leg.id: leg.result.passed for leg in job.commands if leg.id in new and leg.result}
            self._refuse_broken_check(job, new)
            self._notebook.write(key, Scores(passed=known))
        return [known.get(name) for name, _ in wanted]

    def _refuse_broken_check(self, job: Job, patches: dict[str, Patch]) -> None:
        if job.status != "done":
            raise CouncilError(f"its hidden check was not run (job {job.id}). {job.reason}")
        for leg in job.commands:
            if patches.get(leg.id) != UNCHANGED:
                continue
            if leg.result is None or leg.result.could_not_run:
                raise CouncilError(
                    "its hidden check cannot run on the base. Correct it, or install what it needs "
                    f"with `setup`.\n{leg.result.tail if leg.result else leg.error}"
                )

    def _run(self, project: Project, patches: dict[str, Patch]) -> Job:
        producer, settings, name = self._producer, self._base.settings, self._archive_name
        archive = CopiedFile(path=name, chunks=put_chunks(self._archive, producer.store.blobs))
        # tar replaces whatever a candidate left at a hidden file's path, links included.
        command = f"tar -xomf {name} && rm {name} || exit 1\n{self._task.hidden.check}"
        spec = JobSpec(
            id=new_job_id(),
            created=datetime.now(UTC),
            origins=(),
            pool=producer.pool_for(settings),
            strategy="score",
            params={
                "command": command,
                "patches": {key: patch.model_dump(mode="json") for key, patch in patches.items()},
            },
            task=f"The hidden check of {self._task.name}",
            members=(),
            limits=Limits.model_validate(settings, from_attributes=True),
            plan=Plan(members=0),
            seed=0,
            project=project.model_copy(update={"copies": (*project.copies, archive)}),
        )
        return producer.wait(producer.start(Draft(spec, settings)))

    @cached_property
    def _archive_name(self) -> str:
        """No candidate can have taken it, since it comes from the hidden files."""
        return f".hidden-{hashlib.sha256(self._archive).hexdigest()[:24]}.tar"

    @cached_property
    def _archive(self) -> bytes:
        hidden = self._task.hidden
        files: dict[str, tuple[bytes, int]] = {}
        for path in list_files(hidden.folder, MAX_HIDDEN_BYTES) if hidden.folder else ():
            assert hidden.folder
            file = hidden.folder / path
            files[path] = file.read_bytes(), 0o755 if file.stat().st_mode & 0o100 else 0o644
        files |= {path: (text.encode(), 0o644) for path, text in hidden.files.items()}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for folder in sorted({str(each) for path in files for each in PurePosixPath(path).parents[:-1]}):
                entry = tarfile.TarInfo(folder)
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)
            for path, (data, mode) in sorted(files.items()):
                entry = tarfile.TarInfo(path)
                entry.size, entry.mode = len(data), mode
                archive.addfile(entry, io.BytesIO(data))
        return packed.getvalue()
