"""What the loop is given: the work, and the transcript that holds all of its state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from council.records.attachment import Attachment
from council.records.project import Patch
from council.records.roster import Member
from council.records.transcript import Step
from workers.agent.briefing import Briefing
from workers.agent.tool import Tool


class Transcript(Protocol):
    """One conversation."""

    @property
    def steps(self) -> Sequence[Step]:
        """The steps so far. A leg that resumes, or continues another, starts with some."""

    async def append(self, step: Step, patch: Patch | None = None) -> None:
        """Store a step, and the patch as it stands after it. May raise to hand the leg over."""

    async def tokens_left(self) -> int | None:
        """What is left of the leg's budget. None is no limit."""


@dataclass(frozen=True)
class Assignment:
    """What one run of the loop is to do, and within which caps."""

    member: Member
    prompt: str
    max_steps: int
    deadline: float
    """As `clock.now()`. The caller enforces it; the loop only warns the member."""
    seed: int
    task: str = ""
    """The job's, which the prompt of a continued leg does not repeat."""
    media: tuple[Attachment, ...] = ()
    """The images and PDFs that go with `prompt`."""
    extension: int = 0
    """Steps beyond `max_steps` for a member that is still making progress."""
    inherited: int = 0
    """How many steps came from an earlier leg. `prompt` follows them."""
    carried: int = 0
    """How many of its own steps an attempt that stopped has left it. Caps count from after those."""
    check: Callable[[str], str | None] | None = None
    """What is wrong with a final reply, if anything. The member gets one corrective turn."""
    schema: dict[str, Any] | None = None
    pause_after: int | None = None
    """Return once the tools of this many replies have run."""
    extra_tools: Sequence[Tool] = ()
    """Offered even without a workspace."""
    briefing: Briefing = field(default_factory=Briefing)
