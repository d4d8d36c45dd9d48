"""Why an attempt failed."""

from enum import StrEnum
from typing import Literal

Limit = Literal["spending", "steps", "children"]
"""The cap behind a failure of the `budget` kind. `spending` is the budget in tokens or in dollars."""


class Failure(StrEnum):
    """The kind of a failure, which decides whether and how a leg runs again."""

    PROVIDER = "provider"
    UNKNOWN_MODEL = "unknown-model"
    TIMEOUT = "timeout"
    CONTRACT = "contract"
    AGENT = "agent"
    BUDGET = "budget"
    ABORT = "abort"
    INFRASTRUCTURE = "infrastructure"

    @property
    def recoverable(self) -> bool:
        """Whether another model could do better, so that a re-run on the main model is worth paying for."""
        return self in (Failure.PROVIDER, Failure.UNKNOWN_MODEL)

    @property
    def is_members_fault(self) -> bool:
        """Whether the conversation itself went wrong, so that going on with it would not help."""
        return self in (Failure.CONTRACT, Failure.AGENT)
