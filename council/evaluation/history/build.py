"""Finds the commits whose tests fail before and pass after, and writes them as a suite. No model is asked."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path

from council.config.reading.files import MAX_FILE_BYTES
from council.config.settings import load_settings
from council.errors import CouncilError
from council.evaluation.bases import Base
from council.evaluation.costs import Ceiling, ceiling
from council.evaluation.history.arms import usual_arms
from council.evaluation.history.commits import Commit, recent_commits
from council.evaluation.history.suite_text import suite_text
from council.evaluation.notebook import Notebook
from council.evaluation.scoring import UNCHANGED, Scorer, UnfitCheck, is_hidden
from council.evaluation.suite import Hidden, SuiteTask
from council.masking import KEY_SHAPE
from council.options import JobOptions, as_settings
from council.paths import state_dir
from council.producer.producer import Draft, Producer
from council.records.base import Record
from council.repo.checkout import head_of
from council.repo.git import GitError
from council.repo.locate import find_root
from council.submit.job import draft_job
from council.text import one_line

INTERRUPTED = "It was interrupted."
ROOM_FOR_EDITS = 4096
MAX_MISSES = 20
"""After so many commits in a row have been run in vain, older ones are unlikely to do better."""


class BuiltSuite(Record):
    """The result of `council eval --from-history`, and the shape of its `--json`."""

    suite: str
    tasks: int
    looked_at: int
    left_out: dict[str, int]
    """How many commits, by the reason."""
    stopped: str | None
    """Why it has fewer tasks than were asked for."""
    ceiling: Ceiling


def build_suite(
    producer: Producer, path: Path | None, count: int, options: JobOptions, *, parallel: int
) -> BuiltSuite:
    """Write a suite of the latest `count` such commits. Ctrl-C keeps those that were found by then."""
    if (root := find_root(producer.cwd)) is None:
        raise CouncilError(f"--from-history: {producer.cwd} is not in a git repository. Run it in one.")
    try:
        if head_of(root) is None:
            raise CouncilError(f"--from-history: {root} has no commit yet. Write a suite by hand.")
        with tempfile.TemporaryDirectory(prefix="council-", ignore_cleanup_errors=True) as scratch:
            return _Builder(producer, root, _new_file(path, root), options, Path(scratch)).build(
                count, parallel
            )
    except GitError as error:
        raise CouncilError(f"--from-history: git cannot read the history of {root}: {error}") from error


def _new_file(path: Path | None, root: Path) -> Path:
    if path is None:
        path = state_dir() / "suites" / f"{root.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.yaml"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.path.lexists(path):
        raise CouncilError(f"{path} exists. Name a new file, or drop --from-history to run this one.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise CouncilError(f"{path} cannot be written. Name a file in a folder of yours that exists.")
    return path.resolve()


class _Builder:
    """Tries a repository's commits, newest first, and writes those that make tasks as a suite."""

    def __init__(
        self, producer: Producer, root: Path, path: Path, options: JobOptions, scratch: Path
    ) -> None:
        self._producer, self._root, self._path, self._scratch = producer, root, path, scratch
        self._options, self._settings = options, load_settings(root, as_settings(options))
        if options.get("models") and not options.get("team"):
            self._settings = self._settings.model_copy(update={"team": None})
        if not self._settings.verify:
            raise CouncilError(
                "--from-history needs the command that runs the tests. "
                "Pass --verify CMD, or set `verify` in council.toml."
            )
        if KEY_SHAPE.search(f"{self._settings.verify} {self._settings.setup}"):
            raise CouncilError("--verify or --setup holds what looks like a key. Pass it in a variable.")
        self._tasks: list[SuiteTask] = []
        self._left_out: Counter[str] = Counter()
        self._notebook = Notebook(scratch)

        # A fault in the roster is found before any test is run.
        self._head = self._base(self._task(Commit("HEAD", "HEAD"))).project()
        self._arms = usual_arms(self._draft("compete", options).spec, self._settings)
        self._drafts = [self._draft(arm.strategy, arm.options) for arm in self._arms]

    def build(self, count: int, parallel: int) -> BuiltSuite:
        try:
            stopped = self._search(count, parallel)
        except KeyboardInterrupt:
            if not self._tasks:
                raise
            stopped = INTERRUPTED
        if not self._tasks:
            reasons = "".join(f"\n  {n:,}: {why}" for why, n in self._left_out.most_common())
            raise CouncilError(
                "No commit has tests that fail before it and pass after. Check --verify and --setup, name "
                f"unusual test files in `protect`, or fetch more history. {stopped} Left out:{reasons}"
            )
        with self._path.open("x", encoding="utf-8") as file:
            file.write(self._text(self._tasks))
        return BuiltSuite(
            suite=str(self._path),
            tasks=len(self._tasks),
            looked_at=len(self._tasks) + self._left_out.total(),
            left_out=dict(self._left_out.most_common()),
            stopped=stopped,
            ceiling=ceiling(self._drafts * len(self._tasks)),
        )

    def _search(self, count: int, parallel: int) -> str | None:
        """Try commits until there are `count` tasks, or else say why it stopped."""
        candidates, misses = self._candidates(), 0
        with ThreadPool(parallel) as pool:
            while batch := list(islice(candidates, min(parallel, count - len(self._tasks)))):
                for task, tried in zip(batch, pool.imap(self._try, batch), strict=True):
                    if isinstance(tried, UnfitCheck):
                        self._leave_out(task, tried)
                        misses += 1
                    elif len(self._text([*self._tasks, tried]).encode()) > MAX_FILE_BYTES - ROOM_FOR_EDITS:
                        return "The suite file is full."
                    else:
                        self._keep(tried, count)
                        misses = 0
                if misses >= MAX_MISSES:
                    return f"It gave up after {misses} commits in a row were run in vain."
        return None if len(self._tasks) == count else "There is no more history to look at."

    def _candidates(self) -> Iterator[SuiteTask]:
        for commit in recent_commits(self._root, is_hidden(self._settings)):
            if commit.left_out:
                self._left_out[commit.left_out] += 1
            else:
                yield self._task(commit)

    def _try(self, task: SuiteTask) -> SuiteTask | UnfitCheck:
        """Score the base and the real commit just as a run scores candidates."""
        base = self._base(task)
        scorer = Scorer(self._producer, self._notebook, task, base)
        try:
            base.project()
        except CouncilError as error:
            return UnfitCheck("has a parent that cannot be snapshotted", str(error))
        try:
            [before] = scorer.passed([UNCHANGED])
            if before:
                return UnfitCheck("has tests that pass before it")
            [again] = scorer.passed([scorer.real])
        except UnfitCheck as unfit:
            return unfit
        if None in (before, again):
            return UnfitCheck("was not run, as a worker failed")
        if not again:
            return UnfitCheck("has tests that do not pass twice in a row")
        if scorer.stays_red:  # No patch could be verified, so no arm would have a winner to score.
            return replace(task, options={**task.options, "verify": f"( {task.hidden.check}\n) || true"})
        return task

    def _keep(self, task: SuiteTask, count: int) -> None:
        self._tasks.append(task)
        is_red = task.options["verify"] != task.hidden.check
        note = " (some tests stay red, so its verify command rejects no patch)" if is_red else ""
        self._producer.notify(f"Task {len(self._tasks)} of {count}: {_title(task)}{note}")

    def _leave_out(self, task: SuiteTask, fault: UnfitCheck) -> None:
        # One example of each fault is enough to mend the command by.
        details = f"\n{fault.details}" if fault.details and fault.reason not in self._left_out else ""
        self._left_out[fault.reason] += 1
        self._producer.notify(f"Left out: {_title(task)}: it {fault.reason}.{details}")

    def _task(self, commit: Commit) -> SuiteTask:
        settings = self._settings
        assert settings.verify
        return SuiteTask(
            name=commit.id[:12],
            where="--from-history",
            text=commit.task,
            repo=self._root,
            ref=commit.parent,
            folder=None,
            files={},
            options={"verify": settings.verify, "setup": settings.setup},
            hidden=Hidden(settings.verify, {}, None, commit.id),
        )

    def _base(self, task: SuiteTask) -> Base:
        return Base(self._producer, self._notebook, {self._path}, task, self._scratch)

    def _draft(self, strategy: str, options: JobOptions) -> Draft:
        options = {"verify": self._settings.verify, **options, "repo": self._root}
        return draft_job(self._producer, strategy, "A commit's message.", options, project=self._head)

    def _text(self, tasks: list[SuiteTask]) -> str:
        inside = self._path.is_relative_to(self._root)
        repo = os.path.relpath(self._root, self._path.parent) if inside else str(self._root)
        return suite_text(self._arms, tasks, repo)


def _title(task: SuiteTask) -> str:
    return f"{task.name} {one_line(task.text.splitlines()[0], 60)}"
