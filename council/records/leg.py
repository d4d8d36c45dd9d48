"""A leg as a strategy asks for it, and as a worker leaves it."""

import hashlib
from typing import Literal

from pydantic import JsonValue

from council.records.ballot import Candidate, Verdict
from council.records.base import Record, Value
from council.records.failure import Failure
from council.records.project import CommandResult, Merged, Overlay, Patch, Report
from council.records.roster import Member

LegKind = Literal["member", "arbiter", "command"]


class Merging(Value):
    """Trees that each grew from `base`, to be laid over the request's tree in turn."""

    base: Patch
    trees: dict[str, Patch]


class LegRequest(Record):
    id: str
    kind: LegKind
    member: Member | None = None
    task: str | None = None
    """Where it differs from the job's."""
    instruction: str = ""
    shown: dict[str, str] = {}
    """Untrusted text for the prompt, by title."""
    tree: Patch = Patch()
    """The leg starts from the snapshot plus this."""
    continues: str | None = None
    """The finished leg whose conversation this one goes on with."""
    offers: Literal["text", "patch"] = "text"
    contract: dict[str, JsonValue] | None = None
    """A JSON Schema for the reply, where the strategy needs one."""
    pause_after: int | None = None
    tried: tuple[str, ...] = ()
    """Models that have had their turn at this work, and that it must not move to."""
    candidates: tuple[Candidate, ...] = ()
    candidate_chars: int = 0
    merging: Merging | None = None
    command: str | None = None
    overlays: tuple[Overlay, ...] = ()
    """Laid over a command's tree, in order."""
    report: bool = False
    """Whether to collect a command's results test by test."""

    @property
    def digest(self) -> str:
        """Of the inputs, less wording and defaults, so that it holds from one release to the next."""
        data = self.model_dump_json(exclude={"instruction"}, exclude_defaults=True)
        return hashlib.sha256(data.encode()).hexdigest()


class Ending(Record):
    """How one attempt ended."""

    failure: Failure | None = None
    error: str | None = None
    text: str | None = None
    data: JsonValue = None
    paused: bool = False
    merged: Merged | None = None
    verdict: Verdict | None = None
    result: CommandResult | None = None
    report: Report | None = None
    recovery_skipped: str | None = None
