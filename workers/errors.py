from council.errors import CouncilError
from council.records.failure import Failure

LATE = "The job reached its deadline."
DISK_FULL = "The worker's disk is full. Free some space, then replay the job."


class AttemptFailed(Exception):
    """Ends an attempt. The message is stored and shown, so it never holds a key."""

    def __init__(self, failure: Failure, message: str, *, blameless: bool = False) -> None:
        """`blameless` marks a failure of the `agent` kind that a setting, not the member, is behind."""
        super().__init__(message)
        self.failure, self.blameless = failure, blameless


class UnusableModel(CouncilError):
    """The name leads to no model that can be served. Trying again would not help."""
