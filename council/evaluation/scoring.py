"""Running a task's hidden check on patches, in a job that has no model legs."""

import hashlib
import io
import tarfile
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath

from pathspec import PathSpec
from pydantic import JsonValue

from council.check_files import TEST_SCRIPTS, TESTS
from council.config.schema import Settings
from council.errors import CouncilError
from council.evaluation.bases import Base, list_files
from council.evaluation.notebook import Notebook, Scores, digest
from council.evaluation.suite import SuiteTask
from council.producer.producer import Draft, Producer, new_job_id
from council.records.job import JobSpec, Limits, Plan
from council.records.project import CopiedFile, Patch, Project
from council.records.result import Job, Leg
from council.repo.commits import patch_between
from council.repo.packs import put_chunks

MAX_HIDDEN_BYTES = 100 * 1024 * 1024
UNCHANGED = Patch()
_REAL = "real-commit"


class UnfitCheck(CouncilError):
    """A task's hidden check cannot tell right from wrong."""

    def __init__(self, reason: str, details: str = "") -> None:
        """`reason` follows "it", and is the same for every task with this fault."""
        super().__init__(f"it {reason}. {details}".strip())
        self.reason, self.details = reason, details


def is_hidden(settings: Settings) -> Callable[[str], bool]:
    """A test of whether a path is among the tests that a hidden commit brings."""
    return PathSpec.from_lines(
        "gitignore", [*f"{TESTS} {TEST_SCRIPTS}".split(), *settings.protect]
    ).match_file


class Scorer:
    """Runs a task's hidden check on patches. Each is checked once, until the check or its files change."""

    def __init__(self, producer: Producer, notebook: Notebook, task: SuiteTask, base: Base) -> None:
        self._producer, self._notebook, self._task, self._base = producer, notebook, task, base
        self.stays_red = False
        """Whether the check fails on the hidden commit too. Known once a patch has been scored."""

    @cached_property
    def real(self) -> Patch:
        """The change that the hidden commit made."""
        task = self._task
        assert task.repo
        assert task.ref
        assert task.hidden.ref
        try:
            return patch_between(task.repo, task.ref, task.hidden.ref)
        except CouncilError as error:
            raise UnfitCheck("has a hidden commit that cannot be used", str(error)) from error

    def passed(self, patches: Iterable[Patch]) -> list[bool | None]:
        """Whether each patch passes. None where the workers failed to run the check."""
        ref, wanted = self._task.hidden.ref, [(digest(patch.text), patch) for patch in patches]
        tests = [self.real.text, self._base.settings.protect] if ref else []
        project = self._base.project()
        key = digest(
            [project.snapshot.commit, project.setup, self._task.hidden.check, self._archive_name, *tests]
        )
        scores = self._notebook.read(Scores, key) or Scores()
        known, required = dict(scores.passed), scores.required
        if new := {name: patch for name, patch in wanted if name not in known}:
            job = self._run(project, new | ({_REAL: self.real} if ref and required is None else {}))
            if job.status != "done":
                raise UnfitCheck("could not be set up", f"Its check was not run (job {job.id}). {job.reason}")
            if not ref:
                _refuse_broken_check(job, new)
            elif required is None:
                required = _required_by(job.leg(_REAL))
            known |= {leg.id: _passes(leg, required) for leg in job.commands if leg.id in new and leg.result}
            self._notebook.write(key, Scores(passed=known, required=required))
        self.stays_red = bool(required)
        return [known.get(name) for name, _ in wanted]

    def _overlays(self, patches: dict[str, Patch]) -> dict[str, JsonValue]:
        """The parameters that make every test file as the hidden commit has it, whatever a patch did."""
        if not self._task.hidden.ref:
            return {}
        is_test, overlaid = is_hidden(self._base.settings), dict[str, JsonValue]()
        for key, patch in patches.items():
            paths = {path for file in (*self.real.files, *patch.files) for path in (file.path, file.old_path)}
            overlaid[key] = [*sorted(path for path in paths if path and is_test(path))]
        return {"hidden": self.real.model_dump(mode="json"), "overlaid": overlaid}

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
                **self._overlays(patches),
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
        """The archive's name in the tree. It is a digest of the hidden files, so no candidate has it."""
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


def _refuse_broken_check(job: Job, patches: dict[str, Patch]) -> None:
    for leg in job.commands:
        if patches.get(leg.id) == UNCHANGED and (leg.result is None or leg.result.could_not_run):
            raise CouncilError(
                "its hidden check cannot run on the base. Correct it, or install what it needs "
                f"with `setup`.\n{leg.result.tail if leg.result else leg.error}"
            )


def _required_by(real: Leg) -> tuple[str, ...]:
    """What to ask of candidates, from the real commit's run. It may leave tests failing, as its base did."""
    result = real.result
    if result is None or result.could_not_run:
        remedy = "Correct the command, or install what it needs with `setup`."
        raise UnfitCheck("has tests that cannot run", f"{remedy}\n{result.tail if result else real.error}")
    if result.passed:
        return ()
    if result.timed_out or not (real.report and real.report.passed):
        raise UnfitCheck("has tests that fail after the commit", f"They {result.summary}:\n{result.tail}")
    return real.report.passed


def _passes(leg: Leg, required: tuple[str, ...] | None) -> bool:
    assert leg.result
    if not required:
        return leg.result.passed
    return not leg.result.timed_out and leg.report is not None and set(required) <= set(leg.report.passed)
