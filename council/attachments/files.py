"""Reading the files that a job is given, holding them to the limits, and storing them."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from council.attachments.content import Content, Unusable, content_of
from council.errors import CouncilError
from council.masking import MASK, mask_values
from council.records.attachment import Attachment
from council.records.project import Blobs
from council.repo.packs import put_chunks
from council.text import one_line, printable

MAX_FILE_BYTES = 50 * 2**20
MAX_FILES = 100
# Anthropic takes more images only if they are small, and 32 MB a request, in base64.
MAX_IMAGES = 20
MAX_TOTAL_BYTES = 22 * 2**20
_NAME_CHARS = 120

File = str | Path | tuple[str, bytes]
"""A path, or a name with its content."""


def attach(
    files: Sequence[File],
    earlier: Sequence[Attachment],
    *,
    cwd: Path,
    secrets: Collection[str],
    blobs: Blobs,
    notify: Callable[[str], None],
) -> tuple[Attachment, ...]:
    """The `earlier` attachments, and each of these files that is not among them yet."""
    if isinstance(files, str | Path) or not all(map(_is_file, files)):
        raise CouncilError("files should be a list, each item of it a path or a pair (name, bytes).")
    attached = list(earlier)
    for file in files:
        given = file[0] if isinstance(file, tuple) else os.fspath(file)
        label = f"--file {_presentable(given, secrets, 1000)}"
        try:
            data = file[1] if isinstance(file, tuple) else _read(file, cwd)
            if len(data) > MAX_FILE_BYTES:
                raise Unusable(
                    f"it is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Attach the part that matters, "
                    "such as what `tail` or `grep` prints."
                )
            content = _without_secrets(content_of(data), secrets)
        except Unusable as problem:
            raise CouncilError(f"{label}: {problem}") from None
        if content.notice:
            notify(f"warning: {label}: {content.notice}")
        name = _presentable(given.replace("\\", "/").rpartition("/")[2], secrets, _NAME_CHARS) or "file"
        attached += _unless_repeated(_stored(name, content, blobs), attached)
        _check_totals(attached)
    return tuple(attached)


def _is_file(file: object) -> bool:
    if isinstance(file, tuple):
        return len(file) == 2 and isinstance(file[0], str) and isinstance(file[1], bytes)
    return isinstance(file, str | Path)


def _read(path: str | Path, cwd: Path) -> bytes:
    """Read a file, up to one byte past the limit, since a device or a pipe may never end."""
    if path == "-":
        raise Unusable("only the command line reads stdin. Give a path, or a name with its content.")
    try:
        with (cwd / Path(path).expanduser()).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except IsADirectoryError:
        raise Unusable(
            "it is a folder. Repeat --file for each file, or pass a repository as --repo."
        ) from None
    except OSError as error:
        raise Unusable(f"it cannot be read: {error.strerror}. Check the path.") from None
    except (RuntimeError, ValueError):  # ~nobody, or a NUL.
        raise Unusable("that is not a usable path. Check it.") from None


def _without_secrets(content: Content, secrets: Collection[str]) -> Content:
    if mask_values(content.text, secrets) != content.text:
        raise Unusable("the PDF holds one of council's keys, which cannot be masked there. Attach its text.")
    if (
        content.kind != "text"
        or (masked := mask_values(content.data.decode(), secrets).encode()) == content.data
    ):
        return content
    notice = f"it holds one of council's keys, which became {MASK}."
    return replace(content, data=masked, notice=" Also, ".join(filter(None, [content.notice, notice])))


def _presentable(name: str, secrets: Iterable[str], width: int) -> str:
    return one_line(printable(mask_values(name, secrets)), width).encode(errors="replace").decode()


def _stored(name: str, content: Content, blobs: Blobs) -> Attachment:
    text = content.text.encode()
    return Attachment(
        name=name,
        kind=content.kind,
        size=len(content.data),
        media_type=content.media_type,
        chunks=put_chunks(content.data, blobs),
        width=content.width,
        height=content.height,
        pages=content.pages,
        text_size=len(text),
        text_chunks=put_chunks(text, blobs),
    )


def _unless_repeated(new: Attachment, attached: Sequence[Attachment]) -> list[Attachment]:
    """`[new]`, numbered if another file has its name, or `[]` if the same file is there already."""
    taken = {each.name: each.chunks for each in attached}
    names = (f"{new.name} ({number})" if number > 1 else new.name for number in count(1))
    name = next(name for name in names if taken.get(name, new.chunks) == new.chunks)
    return [] if name in taken else [new.model_copy(update={"name": name})]


def _check_totals(attached: Sequence[Attachment]) -> None:
    totals = {
        f"{MAX_FILES} files": len(attached) > MAX_FILES,
        f"{MAX_IMAGES} images": sum(each.kind == "image" for each in attached) > MAX_IMAGES,
        f"{MAX_TOTAL_BYTES // 2**20} MiB": sum(each.size for each in attached) > MAX_TOTAL_BYTES,
    }
    for limit in filter(totals.get, totals):
        raise CouncilError(
            f"--file: with {attached[-1].name} the job is over its limit of {limit} in all. "
            "Attach only what matters to the task."
        )
