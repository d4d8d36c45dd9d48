"""A leg's hash, read as records."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property, reduce
from typing import Literal, cast

from council.records.ballot import Evidence, Experiment
from council.records.failure import Failure
from council.records.leg import Ending, LegRequest
from council.records.models import ModelName
from council.records.project import Patch
from council.records.result import Attempt, Leg
from council.records.retention import Retention
from council.records.usage import Usage
from council.store.deltas import with_delta

_RECOGNISED_CHARS = 100


class StoredLeg:
    """One leg as Redis holds it. `view` turns it into the `Leg` that users and strategies see."""

    def __init__(self, fields: Mapping[bytes, bytes]) -> None:
        self._fields = {name.decode(): value.decode() for name, value in fields.items()}
        self.digest = self._fields["digest"]
        self.finished = self._fields["state"] == "finished"
        self.attempt = self._number("attempt")
        self.model = self._fields["model"]
        self.retention = self._retention(self.attempt)
        self.allowance = self._number("allowance")
        self.nanodollar_allowance = self._number("usd_allowance")
        self.carried = self._number(f"carried:{self.attempt}")
        """How many steps of its transcript came from an attempt that had stopped."""
        self.written_by = self._fields.get(f"written_by:{self.attempt}")
        """The model of those steps, until they have been made to suit this attempt's."""
        self.has_steps = bool(self.carried or "seconds" in self._fields)
        self.seconds = float(self._fields.get("seconds", 0))

    @cached_property
    def request(self) -> LegRequest:
        return LegRequest.model_validate_json(self._fields["request"])

    @cached_property
    def patch(self) -> Patch:
        """The tree as the latest attempt has left it so far."""
        stored = self._patch(max(1, self.attempt))
        return self.request.tree if stored is None else stored

    @property
    def experiments(self) -> tuple[Experiment, ...]:
        stored = json.loads(self._fields.get(f"experiments:{self.attempt}", "[]"))
        return tuple(map(Experiment.model_validate, stored))

    def answers(self, request: LegRequest, digest: str) -> bool:
        """Whether this leg was asked to do what `request`, which has this digest, asks."""
        return self.digest == digest or request.repeats(self.request)

    def view(self) -> Leg:
        request, ending = self.request, self._ending(self.attempt)
        evidence = Evidence.model_validate_json(raw) if (raw := self._fields.get("evidence")) else None
        is_command = request.kind == "command"
        patch = Patch() if is_command else self.patch
        return Leg(
            **{name: value for name, value in ending if name in Leg.model_fields},
            id=request.id,
            kind=request.kind,
            member=request.member.agent if request.member else None,
            harness=request.member.harness if request.member else None,
            role=request.member.role if request.member else None,
            tier=request.member.tier if request.member else None,
            status=self._status(ending),
            answer=(patch.text or None) if request.offers == "patch" else ending.text,
            patch=patch,
            files=patch.files,
            verified=evidence.verified if evidence else None,
            evidence=evidence,
            experiments=self.experiments,
            attempts=() if is_command else tuple(map(self._attempt, range(1, self.attempt + 1))),
            skipped=json.loads(self._fields.get("skipped", "[]")),
            takeovers=self._number("losses"),
            reused_from=self._fields.get("reused_from"),
            resumed_from=self._fields.get("resumed_from"),
        )

    def _status(self, ending: Ending) -> Literal["queued", "running", "done", "failed", "cancelled"]:
        if not self.finished:
            return "running" if self._fields["state"] == "running" else "queued"
        if ending.failure is Failure.ABORT:
            return "cancelled"
        return "failed" if ending.failure else "done"

    def _ending(self, attempt: int) -> Ending:
        if raw := self._fields.get(f"ending:{attempt}"):
            return Ending.model_validate_json(raw)
        if attempt == 0 and "stop" not in self._fields:
            return Ending(
                failure=Failure.BUDGET,
                error="No child was left for it. Raise --max-children.",
                limit="children",
            )
        return Ending(failure=Failure.ABORT, error="It was stopped.") if self.finished else Ending()

    def _attempt(self, attempt: int) -> Attempt:
        ending, patch = self._ending(attempt), self._patch(attempt)
        counts = ("input", "output", "cache_read", "cache_write", "requests", "unconfirmed")
        cost = (
            None if f"unpriced:{attempt}" in self._fields else float(self._fields.get(f"cost:{attempt}", 0))
        )
        unknown = bool(self.request.member and not self.request.member.metered)
        return Attempt(
            model=self._fields[f"model:{attempt}"],
            failure=ending.failure,
            error=ending.error,
            usage=Usage(
                **{name: self._number(f"{name}:{attempt}") for name in counts},
                cost_usd=None if unknown else cost,
                unknown=unknown,
                estimated=f"estimated:{attempt}" in self._fields,
            ),
            worker=self._fields.get(f"worker:{attempt}"),
            patch=patch.text if patch else None,
            effort=self._fields.get(f"effort:{attempt}"),
            retention=self._retention(attempt),
        )

    def _retention(self, attempt: int) -> Retention | None:
        return cast(Retention | None, self._fields.get(f"retention:{attempt}"))

    def _patch(self, attempt: int) -> Patch | None:
        if not (raw := self._fields.get(f"patch:{attempt}")):
            return None
        numbers = range(1, self._number(f"deltas:{attempt}") + 1)
        deltas = (self._fields[f"delta:{attempt}:{number}"] for number in numbers)
        return Patch.model_validate_json(reduce(with_delta, deltas, raw.encode()))

    def _number(self, field: str) -> int:
        return int(self._fields.get(field, 0))


def views(stored: Iterable[StoredLeg]) -> list[Leg]:
    """A job's legs in the order admitted, each knowing whether it was built on."""
    pairs = [(each.request, each.view()) for each in stored]
    takers = [
        (place, request)
        for place, (request, leg) in enumerate(pairs)
        if request.kind == "member"
        and leg.usage.requests
        and (request.tree or request.shown or request.tried)
    ]

    def view(place: int, own: LegRequest, leg: Leg) -> Leg:
        has_stopped = leg.kind == "member" and (leg.failure or leg.cut_short)
        if has_stopped and any(_takes_up(request, own, leg) for later, request in takers if later > place):
            return leg.model_copy(update={"built_on": True})
        return leg

    return [view(place, *pair) for place, pair in enumerate(pairs)]


def _takes_up(later: LegRequest, own: LegRequest, leg: Leg) -> bool:
    """It starts from the leg's patch, is shown its reply, or is the next to try after its model."""
    said = (leg.text or "").strip()[:_RECOGNISED_CHARS]
    return (
        (leg.patch != own.tree and later.tree == leg.patch)
        or bool(said and any(said in text for text in later.shown.values()))
        or (
            later.task == own.task
            and any(ModelName.parse(each.model).plain in later.tried for each in leg.attempts)
        )
    )
