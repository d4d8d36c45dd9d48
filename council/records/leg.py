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
Resource = Literal["steps", "time", "tokens"]

_ACCOUNTS_OF_EVIDENCE = (": findings", "why the pass does not count")
"""How the titles end under which `ladder` and `tasks` show a member what was found of an earlier patch."""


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
    base_failure: str = ""
    """How the verify command fails before any work is done, for the prompt."""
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
    """The most of a candidate to show. 0 is as much as the judge has room for."""
    merging: Merging | None = None
    command: str | None = None
    overlays: tuple[Overlay, ...] = ()
    """Laid over a command's tree, in order."""
    report: bool = False
    """Whether to collect a command's results test by test."""

    @property
    def digest(self) -> str:
        """Of the inputs, less wording and defaults, so that it holds from one release to the next."""
        data = self.model_dump_json(exclude={"instruction", "base_failure"}, exclude_defaults=True)
        return hashlib.sha256(data.encode()).hexdigest()

    def repeats(self, stored: "LegRequest") -> bool:
        """Whether a request of format 1 asked for this work, though its digest differs.

        That format's digests cover council's own account of the evidence, which now says more.
        """
        return stored.format == 1 and stored._without_evidence() == self._without_evidence()

    def _without_evidence(self) -> dict[str, object]:
        accounts = [title for title in self.shown if title.endswith(_ACCOUNTS_OF_EVIDENCE)]
        return self.model_dump(
            exclude={
                **dict.fromkeys(("format", "instruction", "base_failure", "candidate_chars"), True),
                "shown": set(accounts),
                "candidates": {"__all__": {"facts", "outputs", "cross_outputs", "inherited"}},
            }
        )


class Ending(Record):
    """How one attempt ended."""

    failure: Failure | None = None
    error: str | None = None
    text: str | None = None
    data: JsonValue = None
    blameless: bool = False
    """It failed as `agent`, but for a context or an output cap that was too small."""
    cut_short: Resource | None = None
    """What its member was told that it had almost run out of."""
    paused: bool = False
    merged: Merged | None = None
    verdict: Verdict | None = None
    result: CommandResult | None = None
    report: Report | None = None
    recovery_skipped: str | None = None
