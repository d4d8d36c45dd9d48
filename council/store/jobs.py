"""Jobs: storing, finding, reading, ending and deleting them."""

import json
import math
import re
from datetime import timedelta
from functools import partial
from typing import Any, Literal, TypeVar

from council.errors import CouncilError, ExitCode
from council.records.base import FORMAT
from council.records.choice import Choice, read_choices
from council.records.job import JobSpec, Limits, Outcome
from council.records.phase import Phase
from council.records.result import Event, Job, JobSummary, Leg
from council.records.retention import least_private
from council.records.tasks import TaskResult, landed
from council.records.usage import Usage, nanodollars
from council.store import keys
from council.store.connection import LONGEST_BLOCK_SECONDS, Connection
from council.store.gates import GateStore
from council.store.leases import Lease
from council.store.legs import LegStore
from council.store.stored_leg import views
from council.store.write_log import WriteLog

Stage = TypeVar("Stage", Phase, TaskResult)

_LISTED: dict[str, Any] = dict.fromkeys(("format", "id", "created", "strategy", "task", "submitted_by"), True)
_LISTED["project"] = {"checkout"}


class JobStore:
    """The operations on whole jobs."""

    def __init__(self, connection: Connection, writes: WriteLog, legs: LegStore, gates: GateStore) -> None:
        self._redis, self._writes = connection, writes
        self._legs = legs
        self._gates = gates

    def submit(self, spec: JobSpec) -> None:
        limits, plan = spec.limits, spec.plan
        fields = {
            "id": spec.id,
            "format": spec.format,
            "spec": spec.model_dump_json(),
            # A spec can be megabytes long, so lists read only this.
            "listing": spec.model_dump_json(include=_LISTED),
            "strategy": spec.strategy,
            "pool": spec.pool,
            "queue": keys.job_queue(spec.pool),
            # A dry run is nobody's last job.
            "origins": json.dumps([] if spec.dry_run else spec.origins),
            "replay_of": spec.replay.job if spec.replay else None,
            "lock": keys.lock(spec.lock) if spec.lock and not spec.dry_run else None,
            "judged": 1 if spec.judges else None,
            "verifies": 1 if spec.verify else None,
            **_ledger("", limits.budget_tokens, plan.arbiter_tokens, plan.members),
            **_ledger("usd_", _nanodollar_budget(limits), nanodollars(plan.arbiter_usd), plan.members),
            "deadline": math.ceil(limits.deadline * 1000) if limits.deadline else None,
            "members": plan.members,
            "arbiters": plan.arbiters,
            "children": spec.limits.max_children,
        }
        given = {name: str(value) for name, value in fields.items() if value is not None}
        sources = sorted({spec.replay.job, *spec.replay.sources.values()}) if spec.replay else []
        reply = self._redis.script(
            "submit",
            job=keys.job(spec.id),
            fields=json.dumps(given),
            digests=json.dumps(sorted(spec.blobs)),
            sources=json.dumps(sources),
        )
        if not reply:
            raise CouncilError("What the job builds on was deleted from Redis meanwhile. Submit it again.")
        if isinstance(reply, bytes):
            raise CouncilError(
                f"Another run, job {reply.decode()}, holds the lock on {spec.task_file}. "
                "Wait for it, cancel it, or run `council tasks --force-unlock`.",
                ExitCode.NEEDS_PERSON,
            )

    def unlock(self, spec: JobSpec) -> str | None:
        """Break the lock that this job needs. Returns the job that held it."""
        holder = self._redis.call("GETDEL", keys.lock(spec.lock)) if spec.lock else None
        return holder.decode() if holder else None

    def end(self, job_id: str, outcome: Outcome, lease: Lease | None = None) -> bool:
        """Give a job its outcome. False if it already had one, which then stands."""
        token = lease.token if lease else ""
        winners = json.dumps([outcome.winner, *outcome.twins] if outcome.winner else [])
        result = {"outcome": outcome.model_dump_json(), "status": outcome.status, "winners": winners}
        return bool(self._writes.script("end_job", job=keys.job(job_id), token=token, **result))

    def seconds_left(self, job_id: str) -> float | None:
        """The time until a job's deadline, by Redis's clock; None if it has none."""
        left = self._redis.script("time_left", job=keys.job(job_id))
        return None if left is None else left / 1000

    def say(self, lease: Lease, kind: Literal["note", "warning"], text: str) -> None:
        self._writes.script("say", work=lease.key, token=lease.token, kind=kind, text=text)

    def add_choice(self, job_id: str, choice: Choice) -> None:
        self._redis.script("add_choice", job=keys.job(job_id), choice=choice.model_dump_json())

    def collect(self, older_than: timedelta, *, skip_young: bool = False) -> list[str]:
        """Delete the jobs that ended that long ago, and return their ids.

        `skip_young` spares a look at each job that, by Redis's clock, was submitted too lately.
        """
        age = int(older_than.total_seconds() * 1000)
        newest = ((self._redis.call("TIME")[0] + 1) * 1000 - age) * 1000 if skip_young else "+inf"
        ids = [each.decode() for each in self._redis.call("ZRANGEBYSCORE", keys.JOBS, "-inf", newest)]
        collect = partial(self._redis.script, "collect", age_ms=age, own_format=FORMAT)
        return [each for each in ids if collect(job=keys.job(each))]

    def starting_with(self, prefix: str, most: int) -> list[str]:
        start = b"[" + prefix.encode(errors="replace")
        found = self._redis.call("ZRANGEBYLEX", keys.IDS, start, start + b"\xff", "LIMIT", 0, most)
        return [each.decode() for each in found]

    def latest(self, most: int, origin: str | None = None) -> list[str]:
        index = f"{keys.JOBS}:{origin}" if origin else keys.JOBS
        return [each.decode() for each in self._redis.call("ZREVRANGE", index, 0, most - 1)]

    def spec(self, job_id: str) -> JobSpec:
        return _spec(job_id, *self._redis.call("HMGET", keys.job(job_id), "format", "spec"))

    def is_ending(self, job_id: str) -> bool:
        """Whether a job has its outcome, though legs may still be stopping."""
        return bool(self._redis.call("HEXISTS", keys.job(job_id), "outcome"))

    def is_over(self, job_id: str) -> bool:
        """Whether a job has had its last event, or has been deleted."""
        status, ended = self._redis.call("HMGET", keys.job(job_id), "status", "ended")
        return bool(ended or not status)

    def replays(self, job_id: str) -> list[JobSummary]:
        """The stored jobs that replay this one, oldest first."""
        ids = json.loads(self._redis.call("HGET", keys.job(job_id), "replays") or "[]")
        return self.summaries(ids)

    def summaries(self, ids: list[str]) -> list[JobSummary]:
        """The summaries of those of these jobs that are stored, without their costs."""
        rows = self._redis.script("summaries", job_keys=list(map(keys.job, ids)))
        return [
            JobSummary.model_validate(
                listing
                | {"status": status.decode(), "tokens": int(spent), "needs_approval": bool(has_open_gate)}
                | {"repository": (listing.get("project") or {}).get("checkout")}
            )
            for raw, status, spent, has_open_gate in rows
            for listing in [json.loads(raw)]
        ]

    def stages(self, job_id: str) -> tuple[Phase | TaskResult, ...]:
        """A finished flow's phases or list's tasks, read without its legs."""
        journal = self._redis.call("HGETALL", f"{keys.job(job_id)}:journal")
        return (*_latest(Phase, journal, ended=True), *_latest(TaskResult, journal, ended=True))

    def get(self, job_id: str) -> Job:
        key = keys.job(job_id)
        fields = ("format", "spec", "status", "outcome", "ended", "children", "choices")
        (version, raw_spec, status, raw_outcome, ended, children_left, choices), warnings = self._redis.batch(
            [("HMGET", key, *fields), ("ZRANGE", f"{key}:warnings", 0, -1)]
        )
        spec = _spec(job_id, version, raw_spec)
        work = views(self._legs.all(job_id).values())
        usage = sum((leg.usage for leg in work if not leg.reused_from), Usage())
        outcome = dict(Outcome.model_validate_json(raw_outcome)) if ended else {}
        gates = self._gates.all(job_id)
        if status == b"waiting":
            questions = " ".join(gate.question for gate in gates if gate.approved is None)
            outcome = dict(Outcome.undecided(questions))
        journal = self._redis.call("HGETALL", f"{key}:journal")
        tasks = _latest(TaskResult, journal, ended=bool(ended))
        if outcome and (done := landed(tasks)) and (tree := done[-1].tree):
            # Whatever ended the job, its finished tasks are its result.
            outcome |= {"answer": tree.text, "patch": tree}
        has_result = outcome.get("winner") or outcome.get("unfinished") is not None
        if (status == b"cancelled" or outcome.get("interrupted")) and not has_result:
            outcome = _with_standing(outcome, journal)
        if outcome.get("verified") is None:
            outcome["verified"] = next(
                (leg.verified for leg in work if leg.id == outcome.get("winner")), None
            )
        return Job(
            **outcome | {"status": status.decode(), "format": spec.format},
            gates=tuple(gates),
            phases=_latest(Phase, journal, ended=bool(ended)),
            tasks=tasks,
            id=spec.id,
            created=spec.created,
            strategy=spec.strategy,
            task=spec.task,
            attachments=tuple(each.summary for each in spec.attachments),
            tokens=usage.spent,
            cost_usd=usage.cost_usd,
            repository=spec.repository,
            submitted_by=spec.submitted_by,
            needs_approval=not raw_outcome and any(gate.approved is None for gate in gates),
            warnings=tuple(each.decode() for each in warnings),
            usage=usage,
            usage_by_tier=_by_tier(work),
            children=spec.limits.max_children - int(children_left),
            limits=spec.limits,
            max_retention=spec.max_retention,
            retention=least_private(attempt.retention for leg in work for attempt in leg.attempts),
            seed=spec.seed,
            replay_of=spec.replay.job if spec.replay else None,
            follows=spec.follows,
            choices=read_choices((choices or b"").decode()),
            legs=tuple(leg for leg in work if leg.kind != "command"),
            commands=tuple(leg for leg in work if leg.kind == "command"),
        )

    def events(self, job_id: str, after: str, *, wait: bool = True) -> list[Event]:
        """A job's events since `after`. With `wait`, it waits a moment if there are none yet."""
        block = ("BLOCK", LONGEST_BLOCK_SECONDS * 1000) if wait else ()
        streams = self._redis.call(
            "XREAD", "COUNT", 1000, *block, "STREAMS", f"{keys.job(job_id)}:events", after
        )
        return [
            Event.model_validate(
                {"id": entry} | {name.decode(): value for name, value in fields.items() if value}
            )
            for _, entries in streams or []
            for entry, fields in entries
        ]


def _with_standing(outcome: dict[str, Any], journal: dict[bytes, bytes]) -> dict[str, Any]:
    """The outcome of a job that was cut short, with the winner that its strategy had settled for, if any."""
    field = re.compile(rf"reading:{Outcome.JOURNAL_PREFIX}(\d+)".encode())
    steps = {int(found[1]): raw for name, raw in journal.items() if (found := field.fullmatch(name))}
    if not (steps and outcome):
        return outcome
    standing = Outcome.model_validate_json(steps[max(steps)])
    ending = {name: outcome[name] for name in ("exit_code", "interrupted")}
    return dict(standing) | ending | {"reason": f"{outcome['reason']} {standing.reason}"}


def _latest(kind: type[Stage], journal: dict[bytes, bytes], *, ended: bool) -> tuple[Stage, ...]:
    """The furthest report of each of a flow's phases, or of each of a list's tasks."""
    field = re.compile(rf"reading:{kind.JOURNAL_PREFIX}\d+:\d+(:\d+)?".encode())
    reports: list[Stage] = [
        kind.model_validate_json(raw) for name, raw in journal.items() if field.fullmatch(name)
    ]
    latest = {each.place: each for each in sorted(reports, key=_how_far)}
    return tuple(each.once_job_ended() if ended else each for each in latest.values())


def _how_far(stage: Phase | TaskResult) -> tuple[int, int, int]:
    return stage.place, stage.progress, stage.rounds if isinstance(stage, TaskResult) else 0


def _ledger(unit: str, budget: int, for_arbiters: int, members: int) -> dict[str, int]:
    held = min(for_arbiters, budget // 4)
    free = budget - held
    fields = {"budget": budget, "held": held, "free": free, "share": free // max(1, members)}
    return {unit + name: amount for name, amount in fields.items()}


def _nanodollar_budget(limits: Limits) -> int:
    """0 is no limit, so no budget may round to it."""
    return max(1, nanodollars(limits.budget_usd)) if limits.budget_usd else 0


def _by_tier(work: list[Leg]) -> dict[str, Usage]:
    totals: dict[str, Usage] = {}
    for leg in work:
        if leg.attempts and not leg.reused_from:
            totals[leg.tier or "none"] = totals.get(leg.tier or "none", Usage()) + leg.usage
    return totals if totals.keys() - {"none"} else {}


def _spec(job_id: str, version: bytes | None, raw: bytes | None) -> JobSpec:
    if version is None or raw is None:
        raise CouncilError(f"There is no job {job_id}. `council jobs` lists them.")
    if int(version) > FORMAT:
        raise CouncilError(
            f"Job {job_id} is in format {int(version)}, from a newer council. Upgrade to read it."
        )
    return JobSpec.model_validate_json(raw)
