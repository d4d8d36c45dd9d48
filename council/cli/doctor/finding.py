"""What the doctor's checks return."""

from typing import Literal, NamedTuple

Status = Literal["ok", "warning", "problem"]


class Finding(NamedTuple):
    """One line of the doctor's report."""

    status: Status
    check: str
    detail: str
