"""Git LFS pointers, read and resolved without running git-lfs, which would fetch and write."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from council.repo.checkout import list_commit, object_format, reading

_POINTER_BYTES = range(120, 200)
_VERSION = "version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(rf"{re.escape(_VERSION)}oid sha256:([0-9a-f]{{64}})\nsize (\d+)\n".encode())


def is_set_up(folder: Path, sizes: Mapping[str, int]) -> bool:
    files = (folder / path for path in sizes if path.endswith(".gitattributes"))
    return any(not file.is_symlink() and b"filter=lfs" in file.read_bytes() for file in files)


def find_pointers(folder: Path, sizes: Mapping[str, int]) -> dict[str, tuple[str, int]]:
    """By path, the id and size of the content that each pointer among these files stands for."""
    small = (path for path in sizes if sizes[path] in _POINTER_BYTES and not (folder / path).is_symlink())
    found = ((path, _POINTER.fullmatch((folder / path).read_bytes())) for path in small)
    return {path: (pointer[1].decode(), int(pointer[2])) for path, pointer in found if pointer}


def fetched(root: Path, pointers: Mapping[str, tuple[str, int]]) -> dict[str, Path]:
    """By path, where the user's repository keeps the content of those that it has."""
    git = reading(root)
    storage = git.line("config", "--default", "lfs", "--get", "lfs.storage")
    objects = root / git.line("rev-parse", "--git-common-dir") / storage / "objects"
    files = {path: (objects / oid[:2] / oid[2:4] / oid, size) for path, (oid, size) in pointers.items()}
    return {
        path: file for path, (file, size) in files.items() if file.is_file() and file.stat().st_size == size
    }


def without_unchanged(root: Path, commit: str, paths: list[str]) -> list[str]:
    """Drop the files whose content is what their pointers in `commit` stand for."""
    stored, algorithm = {file.path: file.id for file in list_commit(root, commit).stored}, object_format(root)

    def is_unchanged(path: str) -> bool:
        if path not in stored or (root / path).is_symlink() or not (root / path).is_file():
            return False
        with (root / path).open("rb") as file:
            oid = hashlib.file_digest(file, "sha256").hexdigest()
        pointer = f"{_VERSION}oid sha256:{oid}\nsize {(root / path).stat().st_size}\n"
        return hashlib.new(algorithm, f"blob {len(pointer)}\0{pointer}".encode()).hexdigest() == stored[path]

    return [path for path in paths if not is_unchanged(path)]
