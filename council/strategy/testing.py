"""Unit tests for a strategy, with no Redis, worker or model."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from jsonschema.validators import validator_for
from pydantic import JsonValue
from referencing import Registry

from council.config.schema import Settings
from council.errors import CouncilError
from council.records.ballot import Consistency, Evidence, Verdict
from council.records.failure import Failure
from council.records.job import Gate, JobSpec, Limits, Outcome
from council.records.leg import LegRequest
from council.records.project import CommandResult, Merged
from council.records.result import Leg
from council.records.roster import Member
from council.strategy.context import Context
from council.strategy.definition import Seats, Strategy
from council.strategy.divergence import Asked, Diverged

__all__ = ["CommandResult", "Diverged", "LegRequest", "Merged", "Rehearsal", "Verdict", "rehearse"]

Reply = JsonValue | Failure | Verdict | CommandResult | Merged | Leg
Script = Callable[[LegRequest], Reply | Awaitable[Reply]]


@dataclass
class Rehearsal:
    """What a strategy did. Requests and legs are by key, in the order they were asked for and ended."""

    outcome: Outcome = field(init=False)
    requests: dict[str, LegRequest] = field(default_factory=dict)
    legs: dict[str, Leg] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    remembered: dict[str, str] = field(default_factory=dict)
    granted: dict[str, int] = field(default_factory=dict)


def rehearse(
    strategy: Strategy[Any],
    script: Script,
    *,
    task: str = "Decide.",
    members: int | Sequence[Member] = 3,
    params: Mapping[str, object] | None = None,
    verify: str | None = None,
    max_children: int = 64,
    approved: bool = True,
    seed: int = 0,
) -> Rehearsal:
    """Run a strategy on the script's replies, then again from its journal. Raises `Diverged` if they differ.

    The second time its legs end in the opposite order, as they might after a takeover.
    """
    roster = _seats("member", members) if isinstance(members, int) else tuple(members)
    parsed = strategy.parse(params or {})
    judges = _seats("arbiter", 1 if strategy.has_judges(parsed) else 0)
    spec = JobSpec(
        id="rehearsal",
        created=datetime.now(UTC),
        origins=(),
        pool="rehearsal",
        strategy=strategy.run.__name__,
        params=parsed.model_dump(mode="json"),
        task=task,
        members=roster,
        judges=judges,
        limits=Limits.model_validate(Settings(max_children=max_children), from_attributes=True),
        plan=strategy.plan(Seats(task, roster, judges, verify), parsed),
        seed=seed,
        verify=verify,
    )
    if spec.plan.children > max_children:
        raise CouncilError(f"The plan needs {spec.plan.children} children, and there are {max_children}.")
    record = Rehearsal()
    record.outcome = asyncio.run(_Journal(record, spec, script, approved, again=False).run(strategy))
    repeated = asyncio.run(_Journal(record, spec, script, approved, again=True).run(strategy))
    for name, first in record.outcome:
        if (second := getattr(repeated, name)) != first:
            raise Diverged(f"its outcome's {name} was {first!r}, and then {second!r}")
    return record


def _seats(agent: str, count: int) -> tuple[Member, ...]:
    names = [f"{agent}-{seat}" for seat in range(1, count + 1)]
    return tuple(Member(agent=agent, prompt="", name=name, model=f"test/{name}") for name in names)


class _Journal:
    """A `Journal` in memory, whose legs are the script's replies."""

    def __init__(self, record: Rehearsal, spec: JobSpec, script: Script, approved: bool, *, again: bool):
        self._record, self._spec, self._script = record, spec, script
        self._approved, self._again = approved, again
        self._asked = Asked()
        self._stopped: set[str] = set()
        self._replying: dict[str, asyncio.Future[Reply]] = {}

    async def run(self, strategy: Strategy[Any]) -> Outcome:
        outcome = await strategy.run(Context(self, self._spec), strategy.parse(self._spec.params))
        self._asked.check_covers([self._record.requests[key] for key in self._record.legs], self._stopped)
        if not isinstance(outcome, Outcome):
            raise CouncilError(f"The strategy returned {type(outcome).__name__}, not an Outcome.")
        return outcome

    async def leg(self, request: LegRequest) -> Leg:
        key, record = request.id, self._record
        earlier = record.requests.get(key)
        dump = partial(LegRequest.model_dump, exclude={"instruction", "base_failure", "base_pending"})
        self._asked.add(key, changed=earlier is not None and dump(earlier) != dump(request))
        if key in record.legs:
            for _ in range(10 * (len(record.legs) - list(record.legs).index(key))):
                await asyncio.sleep(0)
            return record.legs[key]
        if self._again and not earlier and request.kind != "command" and key not in self._stopped:
            raise Diverged(f"it asked for {key}, which it had not asked for before")
        record.requests[key] = request
        record.legs[key] = _leg(request, await self._reply(request))
        return record.legs[key]

    async def _reply(self, request: LegRequest) -> Reply:
        if request.id in self._stopped:
            return Failure.ABORT
        children = sum(each.kind != "command" for each in self._record.requests.values())
        if request.kind != "command" and children > self._spec.limits.max_children:
            return Failure.BUDGET

        async def scripted() -> Reply:
            reply = self._script(request)
            return await reply if inspect.isawaitable(reply) else reply

        replying = self._replying[request.id] = asyncio.create_task(scripted())
        await asyncio.wait([replying])
        return Failure.ABORT if replying.cancelled() else replying.result()

    async def under_way(self, leg_id: str) -> None:
        await asyncio.Future()  # A script's commands end at once.

    async def stop(self, leg_id: str) -> None:
        self._stopped.add(leg_id)
        if leg_id in self._replying:
            self._replying[leg_id].cancel()

    async def add_arbiters(self, key: str, count: int) -> bool:
        return bool(await self.extend_plan(f"{key}/arbiters", count, count))

    async def drop_arbiters(self, key: str, count: int) -> None:
        """Nothing is held back for arbiters here."""

    async def extend_plan(self, key: str, wanted: int, least: int) -> int:
        granted = self._record.granted
        if wanted < 0:
            started = sum(each.kind == "member" for each in self._record.requests.values())
            unstarted = max(0, self._spec.plan.members + sum(granted.values()) - started)
            return granted.setdefault(key, max(wanted, -unstarted))
        spare = min(wanted, self._spec.limits.max_children - self._spec.plan.children - sum(granted.values()))
        return granted.setdefault(key, spare if spare >= max(1, least) else 0)

    async def remember(self, key: str, value: JsonValue) -> JsonValue:
        # Through JSON, as in Redis: a tuple comes back as a list.
        first: JsonValue = json.loads(self._record.remembered.setdefault(key, json.dumps(value)))
        return first

    async def consistency(self) -> dict[str, Consistency]:
        return {}

    async def approval(self, gate: Gate) -> bool:
        return self._approved

    async def annotate(self, leg_id: str, evidence: Evidence) -> None:
        checked = {"evidence": evidence, "verified": evidence.verified}
        self._record.legs[leg_id] = self._record.legs[leg_id].model_copy(update=checked)

    async def say(self, kind: Literal["note", "warning"], text: str) -> None:
        if not self._again:
            (self._record.notes if kind == "note" else self._record.warnings).append(text)


def _leg(request: LegRequest, reply: Reply) -> Leg:
    member = request.member
    fields: dict[str, Any] = (
        {"member": member.agent, "role": member.role, "patch": request.tree} if member else {}
    )
    match reply:
        case Leg():
            fields |= {name: getattr(reply, name) for name in reply.model_fields_set}
        case Failure():
            fields |= {"failure": reply, "error": f"Rehearsed failure: {reply}."}
        case Verdict():
            fields |= {"verdict": reply, "text": reply.reason}
        case CommandResult():
            fields["result"] = reply
        case Merged():
            fields["merged"] = reply
        case _ if request.kind == "member":
            fields |= _said(request, reply if isinstance(reply, str) else json.dumps(reply))
        case _:
            raise TypeError(f"{request.id} needs a Verdict, CommandResult, Merged or Failure, not {reply!r}.")
    leg = Leg(**fields | {"id": request.id, "kind": request.kind})
    status = "cancelled" if leg.failure is Failure.ABORT else "failed" if leg.failure else "done"
    answer = (leg.patch.text or None) if request.offers == "patch" else leg.text
    return leg.model_copy(update={"status": status, "answer": answer, "files": leg.patch.files})


def _said(request: LegRequest, text: str) -> dict[str, Any]:
    if not (schema := request.contract):
        return {"text": text}
    try:
        data = json.loads(text)
        if validator_for(schema)(schema, registry=Registry()).is_valid(data):
            return {"text": text, "data": data}
    except ValueError:
        pass
    return {"text": text, "failure": Failure.CONTRACT, "error": "The reply does not fit the contract."}
