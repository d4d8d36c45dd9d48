"""Why a task is not done."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from council.errors import ExitCode
from council.records.project import CommandResult
from council.strategy import Failure, Leg
from strategies.common.endings import why_failed
from strategies.common.sharing import output_of


@dataclass(frozen=True)
class Fault:
    """What stopped a task, and the exit code that it calls for."""

    exit_code: ExitCode
    reason: str
    feedback: Mapping[str, str] = field(default_factory=dict)
    """What a member is shown for rework, by title. Without any, rework cannot help."""


def leg_failed(leg: Leg, otherwise: ExitCode = ExitCode.AGENTS_FAILED) -> Fault:
    if leg.failure is Failure.BUDGET:
        return Fault(ExitCode.NEEDS_PERSON, f"{leg.id} stopped at a cap: {leg.error}")
    return Fault(otherwise, why_failed(leg))


def verify_failed(command: str, result: CommandResult, where: str = "") -> Fault:
    what = f"verify `{command}` {result.summary}{where}"
    return Fault(ExitCode.VERIFICATION_FAILED, f"{what}:\n{result.tail}", {what: output_of(result)})


def no_children() -> Fault:
    return Fault(ExitCode.NEEDS_PERSON, "The job reached its cap on children. Raise --max-children.")
