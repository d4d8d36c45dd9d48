"""The ways in which an attempt fails."""

from council.errors import CouncilError
from council.records.failure import Failure, Limit

LATE = "The job reached its deadline."
STOPPED = "It was stopped."
DISK_FULL = "The worker's disk is full. Free some space, then replay the job."


class AttemptFailed(Exception):
    """Ends an attempt. The message is stored and shown, so it never holds a key."""

    def __init__(
        self, failure: Failure, message: str, *, blameless: bool = False, limit: Limit | None = None
    ) -> None:
        """`blameless` marks a failure of the `agent` kind that a setting, not the member, is behind."""
        super().__init__(message)
        self.failure, self.blameless, self.limit = failure, blameless, limit


class ContextOverflow(AttemptFailed):
    """The conversation is too long for its model. A shorter one may do."""

    def __init__(self, message: str) -> None:
        super().__init__(Failure.AGENT, message, blameless=True)


class OutOfSteps(AttemptFailed):
    """The member has had all the model turns that its leg allows."""

    def __init__(self, cap: int) -> None:
        super().__init__(Failure.BUDGET, f"reached its cap of {cap} steps (--max-steps)", limit="steps")


class UnusableModel(CouncilError):
    """The name leads to no model that can be served. Trying again would not help."""
