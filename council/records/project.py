"""The user's repository as a job sees it, and what comes of working on it."""

from typing import Literal, Protocol

from pydantic import Field

from council.records.base import Value


class Blobs(Protocol):
    """Content-addressed bytes shared by producers and workers. Calls block."""

    def put(self, data: bytes) -> str:
        """Store `data` (a few megabytes at most) and return its SHA-256 in hex."""

    def get(self, digest: str) -> bytes:
        """The bytes with this digest. Raises `CouncilError` if they are gone."""

    def keep(self, digests: list[str]) -> bool:
        """Whether all are still stored. Those that are will not be collected for a while."""


class Snapshot(Value):
    """One parentless commit."""

    commit: str
    packs: tuple[tuple[str, ...], ...]
    """The git packs that hold it, oldest first, each as the digests of its chunks."""


class History(Value):
    """The commit that a snapshot was taken on, with its ancestors and their tags."""

    head: str
    object_format: str = "sha1"
    packs: tuple[tuple[str, ...], ...]
    """Git packs, each as the digests of its chunks. They lack what the snapshot's packs hold."""
    shallow: tuple[str, ...] = ()
    """The commits whose parents are left out."""
    tags: tuple[str, ...] = ()
    """The chunks of a `packed-refs` file."""


class CopiedFile(Value):
    """An ignored file that `--copy` let in."""

    path: str
    chunks: tuple[str, ...]
    executable: bool = False


class Project(Value):
    """A job's repository: its snapshot, and how commands are run in it."""

    snapshot: Snapshot
    history: History | None = None
    checkout: str
    """The repository's root on the producer's machine."""
    copies: tuple[CopiedFile, ...] = ()
    dependencies: tuple[str, ...] = ()
    """Ignored paths (a virtualenv, `node_modules`) that a worker beside the checkout may borrow."""
    ignored: tuple[str, ...] = ()
    """Other ignored paths, which worktrees lack. A folder ends with a slash. They only explain failures."""
    setup: str | None = None
    allow_network: bool = False
    allow_local: tuple[int | str, ...] = ()
    """Loopback ports and Unix sockets of the worker's machine that commands may connect to."""
    env: tuple[str, ...] = ()
    """Names only: values come from the worker's environment."""
    sandbox_required: bool = False
    covered: tuple[str, ...] = ()
    """Further folders of the producer's machine that the sandbox hides from commands."""
    sealed: bool = False
    """It gets nothing that a worker has built for another snapshot, which may be of later code."""

    @property
    def cache_name(self) -> str:
        """Projects of the same name share a worker's downloads, installs and builds."""
        return f"{self.checkout} {self.snapshot.commit}" if self.sealed else self.checkout

    @property
    def blobs(self) -> list[str]:
        history = [*self.history.packs, self.history.tags] if self.history else []
        chunked = [*self.snapshot.packs, *history, *(file.chunks for file in self.copies)]
        return [digest for chunks in chunked for digest in chunks]


class FileChange(Value):
    """What a patch does to one file, with the lines added and removed."""

    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = None
    added: int = 0
    removed: int = 0


class Patch(Value):
    """Every change from a job's snapshot to some tree."""

    text: str = ""
    """For `git apply`. A file that is not UTF-8 is a git binary patch, so JSON carries it exactly."""
    files: tuple[FileChange, ...] = ()
    preview: str | None = None
    """The diff for people and judges, where `text` holds binary patches."""

    def __bool__(self) -> bool:
        return bool(self.text)

    @property
    def readable(self) -> str:
        return self.text if self.preview is None else self.preview


class Overlay(Value):
    """Paths to take from the snapshot plus `source`. One that is not there is removed."""

    source: Patch
    paths: tuple[str, ...]


class Report(Value):
    """Single tests, as a command's JUnit XML or its output lists them."""

    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: dict[str, str | None] = {}
    """Each with the first line of its failed assertion, or None for a crash."""
    skip_reasons: dict[str, str] = {}
    """For each skipped test that is not an expected failure. A reason may be empty."""
    printed: bool = False
    """It was read from the output, so a run without one may just have printed too much."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.passed, *self.skipped, *self.failed)


class Narrowing(Value):
    """Which tests a verify command can run apart from the rest, as its run on the base shows."""

    patterns: tuple[str, ...] = ()
    """The test files, as in .gitignore."""
    failing: tuple[str, ...] | None = ()
    """The files that hold the failing tests. None if they are not known, or no test is what fails."""


class Merged(Value):
    """The result of laying several trees over one."""

    patch: Patch
    conflicts: dict[str, tuple[str, ...]] = {}
    """The trees that were left out, each with the files in which it conflicted."""


class CommandResult(Value):
    """How one run of a command ended."""

    exit_code: int
    output: str
    """stdout and stderr together; the middle of a long one is cut, with a mark."""
    seconds: float = 0.0
    timed_out: bool = False
    could_not_run: bool = False
    """The command itself is missing or broken, as opposed to having run and failed."""
    remembered: bool = False
    """It is the result of an earlier job's run, on the same tree and in the same environment."""
    slept: bool = Field(default=False, exclude=True)
    """The machine slept while it ran. `seconds` leaves that time out."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def summary(self) -> str:
        if self.timed_out:
            return f"timed out after {self.seconds:.0f} s"
        return "passed" if self.passed else f"failed with exit {self.exit_code}"

    @property
    def tail(self) -> str:
        """The last lines, where runners say what went wrong."""
        return "\n".join(self.output[-2000:].strip().splitlines()[-15:]) or "(no output)"
