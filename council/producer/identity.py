"""Naming a job, and the place that it came from."""

import hashlib
import os
import secrets
import socket
from pathlib import Path

from council.repo.locate import find_root


def new_job_id() -> str:
    # Led by a letter, so that no shell, YAML file or spreadsheet takes it for a number.
    return secrets.choice("abcdf") + secrets.token_hex(6)[1:]


def origin_of(where: Path) -> str:
    place = find_root(where) or where.resolve()
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()}\0{os.getuid()}\0{place}")).hexdigest()[:16]
