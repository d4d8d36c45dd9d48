"""A leg as a strategy asks for it, and as a worker leaves it."""

import hashlib
import json
from collections.abc import Collection
from functools import partial
from typing import Literal

from pydantic import JsonValue

from council.records.ballot import Candidate, Verdict
from council.records.base import Record, Value
from council.records.failure import Failure, Limit
from council.records.project import CommandResult, Merged, Narrowing, Overlay, Patch, Report
from council.records.review import Excerpt
from council.records.roster import Member

LegKind = Literal["member", "arbiter", "command"]
Resource = Literal["steps", "time", "tokens"]

_UNLIKE_FORMAT_1 = (": findings", "why the pass does not count", "what went wrong", "peers ranked each above")
"""How the titles end of shown text that format 1 worded otherwise, or did not have."""


class Commentary(str):
    """Shown text that only puts a leg's other inputs into council's words. The digest leaves it out.

    What a model wrote is commentary only if the leg need not run again when that changes.
    """

    __slots__ = ()


class Merging(Value):
    """Trees that each grew from `base`, to be laid over the request's tree in turn."""

    base: Patch
    trees: dict[str, Patch]


class LegRequest(Record):
    """What a strategy asks of one leg. Its `digest` says whether stored work answers it."""

    id: str
    kind: LegKind
    member: Member | None = None
    task: str | None = None
    """Where it differs from the job's."""
    instruction: str = ""
    shown: dict[str, str] = {}
    """Untrusted text for the prompt, by title."""
    commentary: tuple[str, ...] = ()
    """The titles in `shown` whose text is `Commentary`."""
    base_failure: str = ""
    """How the verify command fails before any work is done, for the prompt."""
    base_pending: str | None = None
    """The command leg that has yet to show that."""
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
    runs_code: bool = False
    """Whether the judge may run commands on the candidates."""
    ahead_of: int = 0
    """How many planned arbiters start only once this one has ended, and so get what it leaves."""
    merging: Merging | None = None
    command: str | None = None
    overlays: tuple[Overlay, ...] = ()
    """Laid over a command's tree, in order."""
    report: bool = False
    """Whether to collect a command's results test by test."""
    only: tuple[str, ...] = ()
    """The test files to narrow the command to."""
    places: tuple[tuple[str, int], ...] = ()
    """Files and lines to look up, in place of a command."""
    on_base: bool = False
    """In a review, it has the base's files and not the snapshot's."""

    @property
    def digest(self) -> str:
        """A hash of the data that the leg works on. Work with the same digest is not paid for again."""
        return hashlib.sha256(json.dumps(self._inputs(self.commentary)).encode()).hexdigest()

    def repeats(self, stored: "LegRequest") -> bool:
        """Whether a request of format 1, whose digest followed another rule, asked for this work."""
        titles = [title for title in (*self.shown, *stored.shown) if title.endswith(_UNLIKE_FORMAT_1)]
        inputs = partial(LegRequest._inputs, left_out=(*self.commentary, *titles), findings=False)
        return stored.format == 1 and inputs(stored) == inputs(self)

    def _inputs(self, left_out: Collection[str], *, findings: bool = True) -> list[object]:
        """What the digest covers. Stored jobs rest on this list, so only a new format may change it.

        It holds no prompt, instruction, title or tool's name, so those can be reworded or added to.
        """
        member, merging = self.member, self.merging
        return [
            [self.id, self.kind, self.task, self.tree.text, self.continues, self.offers, self.pause_after],
            [self.command, self.report, [(each.source.text, each.paths) for each in self.overlays]],
            member and [member.name, member.role, member.models, member.harness, member.writes],
            [self.tried, _undescribed(self.contract), member and _undescribed(member.contract)],
            [text for title, text in self.shown.items() if title not in left_out],
            merging and [merging.base.text, [(name, tree.text) for name, tree in merging.trees.items()]],
            [(each.leg, each.text, each.patch.text if each.patch else "") for each in self.candidates],
            findings and [each.findings or each.facts for each in self.candidates],
            *([self.only] if self.only else []),
            *([[self.places, self.on_base]] if self.places or self.on_base else []),
        ]


class Ending(Record):
    """How one attempt ended."""

    failure: Failure | None = None
    error: str | None = None
    text: str | None = None
    data: JsonValue = None
    blameless: bool = False
    """It failed as `agent`, but for a context or an output cap that was too small."""
    limit: Limit | None = None
    """The cap that it failed at. Format 1 does not say."""
    cut_short: Resource | None = None
    """What its member was told that it had almost run out of."""
    paused: bool = False
    merged: Merged | None = None
    excerpts: tuple[Excerpt | None, ...] = ()
    verdict: Verdict | None = None
    result: CommandResult | None = None
    report: Report | None = None
    narrowing: Narrowing | None = None
    recovery_skipped: str | None = None


def _undescribed(schema: JsonValue) -> JsonValue:
    """A JSON Schema without its descriptions, which are wording."""
    if not isinstance(schema, dict):
        return list(map(_undescribed, schema)) if isinstance(schema, list) else schema
    is_prose = isinstance(schema.get("description"), str)
    return {
        key: _undescribed(each) for key, each in schema.items() if not (is_prose and key == "description")
    }
