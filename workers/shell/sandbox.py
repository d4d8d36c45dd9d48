"""The bubblewrap command line: a read-only machine, with the private parts covered."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from workers.shell.seatbelt.probe import why_unusable

HOME = Path("/run/home")
WORKTREE = Path("/run/worktree")
"""Where the worktree is seen if it cannot take the checkout's place."""
BORROWED = Path("/run/borrowed")
LENT = Path("/run/lent")
TMP = Path("/tmp")
CHANGES = "changes"
"""The part of an overlay's layer that takes what is written."""
HOMES = (Path("/home"), Path("/Users"))
USES_SEATBELT = sys.platform == "darwin"
"""macOS has `sandbox-exec` in bubblewrap's place. It forbids paths, and cannot mount or move them."""

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)


@dataclass(frozen=True)
class Mount:
    """One of bubblewrap's mount options, and the path that it covers."""

    option: tuple[str, ...]
    target: Path


def writable(source: Path, target: Path) -> Mount:
    return Mount(("--bind", str(source)), target)


def read_only(source: Path, target: Path | None = None) -> Mount:
    return Mount(("--ro-bind-try", str(source)), target or source)


def mask(path: Path, target: Path | None = None) -> Mount:
    return Mount(("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull), target or path)


def masks_in(folder: Path, seen_at: Path, covered: Iterable[str]) -> list[Mount]:
    """The mounts that keep paths covered when the folder that holds them is lent, at `seen_at`."""
    inside = [path for path in map(Path, covered) if folder.resolve() in path.parents and path.exists()]
    return [mask(path, seen_at / path.relative_to(folder.resolve())) for path in inside]


def overlay(source: Path, layer: Path, target: Path) -> Mount:
    """A mount that shows `source`, with its changes going to `layer`, which is made here."""
    for part in (CHANGES, "work"):
        (layer / part).mkdir(parents=True)
    option = ("--overlay-src", str(source), "--overlay", str(layer / CHANGES), str(layer / "work"))
    return Mount(option, target)


def private_folders(hidden: Iterable[Path]) -> list[Path]:
    """The folders to cover, with those that hold sockets: one on a read-only path still connects."""
    usual = [Path.home(), Path(tempfile.gettempdir()), TMP, Path("/var/tmp"), Path("/run"), *HOMES]
    folders = {folder.resolve() for folder in (*usual, *hidden)}
    return sorted(folder for folder in folders if folder.is_dir() and folder != Path("/"))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """`is_relative_to` for any of them. That method is slow, and each command asks hundreds of times."""
    parts = path.parts
    return any(parts[: len(each.parts)] == each.parts and path.anchor == each.anchor for each in folders)


def wrap(
    argv: Sequence[str], *, covered: Iterable[Path], mounts: Sequence[Mount], directory: Path, network: bool
) -> list[str]:
    empty = {*covered}
    # /tmp lasts between commands. A command could swap a plain folder there for a link, and so steer
    # the next command's mounts; it cannot move a mount point.
    targets = [*empty, *(mount.target for mount in mounts)]
    empty |= {Path(*target.parts[:3]) for target in targets if TMP in target.parent.parents}
    by_target = {folder: Mount(("--tmpfs",), folder) for folder in empty}
    by_target |= {mount.target: mount for mount in mounts}
    options = [part for target in sorted(by_target) for part in (*by_target[target].option, str(target))]
    share = ["--share-net"] if network else []
    return [_bwrap(), *_ISOLATION, *share, *options, "--chdir", str(directory), "--", *argv]


@functools.cache
def why_no_sandbox() -> str | None:
    """Why the sandbox cannot be used here, or None if it can. The first call blocks."""
    if USES_SEATBELT:
        return why_unusable()
    if sys.platform != "linux":
        return "the sandbox needs Linux or macOS"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (the package is named `bubblewrap`)"
    if error := _try():
        return f"bubblewrap cannot start, most often because user namespaces are forbidden ({error})"
    return None


@functools.cache
def can_overlay(folder: Path) -> bool:
    """Whether overlays work. They take a recent bubblewrap and kernel, and a suitable `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source = Path(name, "source")
        source.mkdir()
        return _try(*overlay(source, Path(name), source).option, str(source)) is None


def _bwrap() -> str:
    return shutil.which("bwrap") or "bwrap"


def _try(*options: str) -> str | None:
    argv = [_bwrap(), *_ISOLATION, *options, "/bin/sh", "-c", ":"]
    try:
        probe = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, env={}, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (probe.stderr.strip() or f"exit code {probe.returncode}") if probe.returncode else None
