"""A worktree's files, as a member may reach them. This runs outside the sandbox, and it blocks."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from workers.agent.tool import ToolError
from workers.workspace.interface import Workspace

MAX_FILE_BYTES = 10_000_000
UNDECODABLE = "\N{REPLACEMENT CHARACTER}"

_BOM = b"\xef\xbb\xbf"
_NOT_SOURCE = {"node_modules", "__pycache__", ".venv", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


class WorkspaceFiles:
    """Reads and writes for the file tools, and refuses any path that leads out of the worktree."""

    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.path.resolve()
        self._names = {self.root, workspace.path, workspace.shell_path}

    def locate(self, name: str) -> Path:
        """The real path of `name`, which is inside the worktree and outside `.git`."""
        if "\0" in name:
            raise ToolError("A path cannot hold a NUL.")
        path = Path(name)
        for root in self._longest_first():
            if path.is_relative_to(root):
                path = path.relative_to(root)
                break
        real = Path(os.path.realpath(self.root / path))
        # At a symlink loop `realpath` gives up, and leaves the rest of the path unresolved.
        if not real.is_relative_to(self.root) or real != Path(os.path.realpath(real)):
            raise ToolError(f"{name} is outside the repository. Use a path relative to its root.")
        if any(part.lower() == ".git" for part in real.relative_to(self.root).parts):
            raise ToolError(f"{name} is git's own data, which is off limits.")
        return real

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def with_relative_paths(self, output: str) -> str:
        roots = "|".join(re.escape(str(root)) for root in self._longest_first())
        pattern = rf"(?<![\w./-])(?:{roots})(?:(/(?=[\w.]))|(?![\w.-]))"
        return re.sub(pattern, lambda match: "" if match[1] else ".", output)

    def files(self, start: Path) -> Iterator[Path]:
        """The regular files at or under `start`, but no links, dependencies or caches."""
        if start.is_file():
            yield start
        for folder, folders, names in os.walk(start):
            folders[:] = sorted(name for name in folders if _holds_source(Path(folder, name)))
            for name in sorted(names):
                path = Path(folder, name)
                if name.lower() != ".git" and not path.is_symlink() and path.is_file():
                    yield path

    def read(self, path: Path) -> bytes:
        """The bytes of a text file."""
        name = self.name_of(path)
        if not path.exists():
            raise ToolError(f"{name} does not exist.")
        if not path.is_file():  # opening a FIFO would never return
            raise ToolError(f"{name} is {'a folder' if path.is_dir() else 'not a regular file'}.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{name} is over {MAX_FILE_BYTES:,} bytes, too large for this tool.")
        if b"\0" in (data := path.read_bytes()):
            raise ToolError(f"{name} is a binary file.")
        return data

    def write(self, path: Path, text: str) -> None:
        """Makes `text` the file's content. Writing in place keeps its mode."""
        data = _in_style_of(self.read(path), text) if path.exists() else text.encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _longest_first(self) -> list[Path]:
        return sorted(self._names, key=lambda root: len(str(root)), reverse=True)


def displayed(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def line_ending(data: bytes) -> bytes:
    return b"\r\n" if 2 * data.count(b"\r\n") > data.count(b"\n") else b"\n"


def _holds_source(folder: Path) -> bool:
    is_virtualenv = os.path.lexists(folder / "pyvenv.cfg")
    return folder.name.lower() != ".git" and folder.name not in _NOT_SOURCE and not is_virtualenv


def _in_style_of(original: bytes, text: str) -> bytes:
    """Encode `text`, giving unchanged lines their old bytes: a model sees no BOM, CR or invalid byte."""
    old_lines: defaultdict[str, deque[bytes]] = defaultdict(deque)
    for old in re.findall(rb"[^\n]*\n|[^\n]+", original.removeprefix(_BOM)):
        old_lines[old.decode(errors="replace").replace("\r\n", "\n")].append(old)
    ending = line_ending(original)
    has_undecodable = displayed(original).count(UNDECODABLE) > original.count(UNDECODABLE.encode())
    lines = [_BOM] if original.startswith(_BOM) else []
    for line in re.findall(r"[^\n]*\n|[^\n]+", text.removeprefix("\ufeff")):
        if old_lines[line]:
            lines.append(old_lines[line].popleft())
        elif has_undecodable and UNDECODABLE in line:
            raise ToolError(
                f"This file is not UTF-8, and changing a line with {UNDECODABLE} would lose bytes."
            )
        else:
            lines.append(re.sub(rb"(?<!\r)\n", ending, line.encode()))
    return b"".join(lines)
