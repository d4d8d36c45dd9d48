"""Folders under /tmp, for what must have a short path or be found by every worker on the machine."""

import os
import secrets
from pathlib import Path

from council.embedded.processes import private_folder
from council.repo.folders import remove_folder


def machine_folder(name: str) -> Path:
    """A folder that all of this user's workers share. TMPDIR differs between them, and is long on macOS."""
    return private_folder(private_folder(Path("/tmp").resolve() / f"council-{os.getuid()}") / name)


def make_tmp(owner: Path) -> Path:
    """A TMPDIR that leaves room for a socket's name, which with its folders holds about 100 bytes.

    A link beside it leads to `owner`, so that it is known to be abandoned when that folder is gone.
    """
    folder = machine_folder("tmp") / secrets.token_hex(4)
    folder.with_suffix(".owner").symlink_to(owner)
    folder.mkdir()
    return folder


def remove_tmp(folder: Path) -> None:
    remove_folder(folder)
    folder.with_suffix(".owner").unlink(missing_ok=True)


def remove_abandoned_tmps() -> None:
    for link in machine_folder("tmp").iterdir():
        if link.suffix == ".owner" and not os.path.exists(link):  # noqa: PTH110
            remove_tmp(link.with_suffix(""))
