"""Everything a strategy can do.

A strategy may be run again from the top at any time: after a crash, or as a replay. Whatever it has
already done comes back from the journal under its key, so it must choose from results alone.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar, cast

from pydantic import JsonValue

from council.records.ballot import Candidate, Consistency, Evidence
from council.records.job import JobSpec
from council.records.leg import LegRequest
from council.records.project import Overlay, Patch
from council.records.result import Leg
from council.records.roster import Member

J = TypeVar("J")


class Journal(Protocol):
    async def leg(self, request: LegRequest) -> Leg:
        """The finished leg, from the journal if it is there."""

    async def stop(self, leg_id: str) -> None: ...

    async def extend_plan(self, key: str, wanted: int, least: int) -> int: ...

    async def remember(self, key: str, value: JsonValue) -> JsonValue: ...

    async def consistency(self) -> dict[str, Consistency]: ...

    async def annotate(self, leg_id: str, evidence: Evidence) -> None: ...

    async def say(self, kind: Literal["note", "warning"], text: str) -> None: ...


@dataclass(frozen=True)
class Context:
    _journal: Journal
    _spec: JobSpec
    baseline: tuple[Leg, ...] = ()
    """Each try of the verify command on `tree`, made before the strategy began."""

    @property
    def task(self) -> str:
        return self._spec.task

    @property
    def members(self) -> tuple[Member, ...]:
        return self._spec.members

    @property
    def judges(self) -> tuple[Member, ...]:
        return self._spec.judges

    @property
    def verify(self) -> str | None:
        """The user's verify command."""
        return self._spec.verify

    @property
    def verify_retries(self) -> int:
        return self._spec.verify_retries

    @property
    def protect(self) -> tuple[str, ...]:
        """The user's patterns for files that belong to the checks."""
        return self._spec.protect

    @property
    def tree(self) -> Patch:
        """Where members start, as a patch to the snapshot. Every leg's patch includes it."""
        return self._spec.start

    async def run(
        self,
        key: str,
        member: Member,
        *,
        instruction: str = "",
        shown: Mapping[str, str] | None = None,
        tree: Patch | None = None,
        offers: Literal["text", "patch"] = "text",
        continuing: Leg | None = None,
    ) -> Leg:
        """Have a member work on the task. A failed leg comes back as a value.

        `shown` is text from elsewhere, by title, and is fenced as untrusted. `tree` is where it starts.
        With `continuing`, the member goes on with that leg's conversation and, by default, its tree.
        """
        if tree is None:
            tree = continuing.patch if continuing else self.tree
        request = LegRequest(
            id=key,
            kind="member",
            member=member,
            instruction=instruction,
            shown=dict(shown or {}),
            tree=tree,
            continues=continuing.id if continuing else None,
            offers=offers,
        )
        return await self._journal.leg(request)

    async def arbitrate(self, key: str, judge: Member, candidates: Sequence[Candidate], *, chars: int) -> Leg:
        """Put candidates to a judge, blind, showing at most `chars` of each. See the leg's `verdict`."""
        request = LegRequest(
            id=key, kind="arbiter", member=judge, candidates=tuple(candidates), candidate_chars=chars
        )
        return await self._journal.leg(request)

    async def command(
        self,
        key: str,
        command: str,
        tree: Patch | None = None,
        *,
        overlays: Sequence[Overlay] = (),
        report: bool = False,
    ) -> Leg:
        """Run a command on a fresh tree, with `overlays` laid over it. It is no child.

        See the leg's `result` and, if asked for and the runner gives one, its `report` of single tests.
        """
        request = LegRequest(
            id=key,
            kind="command",
            command=command,
            tree=self.tree if tree is None else tree,
            overlays=tuple(overlays),
            report=report,
        )
        return await self._journal.leg(request)

    async def stop(self, key: str) -> None:
        """Stop a leg, or keep it from starting. It comes back cancelled, with its work so far."""
        await self._journal.stop(key)

    async def extend_plan(self, key: str, legs: int, *, at_least: int = 1) -> int:
        """Ask for children for up to `legs` more member legs. Returns how many are granted, or 0."""
        return await self._journal.extend_plan(key, legs, at_least)

    async def remember(self, key: str, value: J) -> J:
        """The first JSON value ever given for this key: how to use what could differ from run to run."""
        return cast(J, await self._journal.remember(key, cast(JsonValue, value)))

    async def consistency(self, key: str, models: Sequence[str]) -> list[Consistency]:
        """How often each model's verdict has been the same in both orders, in this fleet's history."""
        known = await self._journal.consistency()
        records = await self.remember(key, [known.get(model, Consistency()).model_dump() for model in models])
        return [Consistency(**record) for record in records]

    async def attach(self, leg: Leg, evidence: Evidence) -> Leg:
        """Record what was checked of a leg's candidate."""
        await self._journal.annotate(leg.id, evidence)
        return leg.model_copy(update={"evidence": evidence, "verified": evidence.verified})

    def random(self, key: str) -> random.Random:
        return seeded(self._spec.seed, key)

    async def note(self, text: str) -> None:
        """Show progress."""
        await self._journal.say("note", text)

    async def warn(self, text: str) -> None:
        """Say something that stays with the result."""
        await self._journal.say("warning", text)


def seeded(seed: int, key: str) -> random.Random:
    """Randomness that depends on a name, never on the order of calls."""
    return random.Random(f"{seed}/{key}")
