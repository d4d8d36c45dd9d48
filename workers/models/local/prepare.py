"""From the name after `local/` to a GGUF file, and the program that serves it."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from council.embedded.programs import find_program
from council.errors import CouncilError
from council.paths import cache_dir
from workers.errors import UnusableModel
from workers.models.local.convert import check_convertible, convert
from workers.models.local.download import download
from workers.models.local.gguf_files import choose_gguf

Progress = Callable[[str], None]


def prepare(name: str, progress: Progress) -> Path:
    """The model's GGUF file, with llama.cpp at hand. Blocks; needs the network only the first time."""
    try:
        model = _from_path(name, progress) if os.path.exists(_path(name)) else _from_hub(name, progress)  # noqa: PTH110
    except OSError as error:
        raise CouncilError(f"Cannot prepare local/{name}: {error}") from error
    llama_server(progress)
    return model


def llama_server(progress: Progress) -> Path:
    return find_program(["llama-server"], "llama.cpp * cpu*", progress)


def _path(name: str) -> Path:
    # Links are left unresolved: the parts of a split GGUF are found by their names.
    return Path(os.path.expanduser(name)).absolute()  # noqa: PTH111


def _from_path(name: str, progress: Progress) -> Path:
    path = _path(name)
    if model := path if path.is_file() else _gguf_in(name, path):
        with model.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UnusableModel(f"{model} is not a GGUF file. Name one, or a model's whole folder.")
        return model
    # A folder whose files have changed is converted again.
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in path.glob("[!.]*"))
    return _built_once(path.name, (path, files), lambda work: _convert(name, path, work, progress))


def _from_hub(name: str, progress: Progress) -> Path:
    if name.startswith(("/", ".", "~")):
        raise UnusableModel(f"local/{name}: there is no file or folder at {_path(name)}.")

    def build(work: Path) -> None:
        files = work / "files"
        download(name, files, progress)
        if not _gguf_in(name, files):
            _convert(name, files, work, progress)
            shutil.rmtree(files)

    return _built_once(name, name, build)


def _built_once(label: str, identity: object, build: Callable[[Path], None]) -> Path:
    """The GGUF that `build` leaves in a folder of the cache, which gets its name only when whole."""
    digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]
    stem = re.sub(r"\W+", "-", label, flags=re.ASCII)[:80] + "-" + digest
    ready = cache_dir() / "models" / stem
    if not _gguf_in(label, ready):
        with FileLock(ready.with_suffix(".lock")):
            if not _gguf_in(label, ready):
                work = ready.with_suffix(".partial")
                work.mkdir(exist_ok=True)
                build(work)
                shutil.rmtree(ready, ignore_errors=True)
                work.rename(ready)
    model = _gguf_in(label, ready)
    assert model
    return model


def _gguf_in(name: str, folder: Path) -> Path | None:
    parts = choose_gguf(name, (str(file.relative_to(folder)) for file in folder.rglob("*.gguf")))
    return folder / parts[0] if parts else None


def _convert(name: str, source: Path, work: Path, progress: Progress) -> None:
    try:
        check_convertible(name, source, has_weights=any(source.glob("model*.safetensors")))
        progress(f"Converting {name} to GGUF (once)")
        convert(source, work / "model.gguf")
    except (KeyError, TypeError, ValueError) as error:
        raise UnusableModel(
            f"local/{name} cannot be converted: a file in {source} is damaged or incomplete ({error!r})."
        ) from error
