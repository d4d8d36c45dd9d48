from enum import StrEnum


class Failure(StrEnum):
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
