"""Jobs on a fleet whose workers are killed and frozen and whose Redis restarts and fails over, then an audit.

The seed fixes the jobs, the models' delays and the order of the faults; the scheduler decides the rest.
"""

import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from council import Client
from council.errors import CouncilError
from council.records.job import FLEET
from council.store.leases import LEASE_SECONDS
from tests.support.fleet import models, until
from tests.support.provider import Reply, calls, prefers, runs, says, turns
from tests.support.repos import make_repo

WORKERS = 3
FAULTS = ("kill", "freeze", "restart_redis", "fail_over")
LOST_REQUESTS = 6
"""How many requests a failover takes all trace of from Redis, if the jobs have so many left."""
FROZEN_SECONDS = LEASE_SECONDS + 3
AMPLE_BUDGET = 1_000_000
MEMBERS = ("red", "green", "blue")
WINNER = "blue"


@dataclass
class Audit:
    """Each list describes the jobs that broke one promise."""

    lost: list = field(default_factory=list)
    doubled: list = field(default_factory=list)
    over_budget: list = field(default_factory=list)
    misbilled: list = field(default_factory=list)
    """The ledger disagrees with the provider, or more was paid twice than a takeover explains."""
    takeovers: int = 0
    writes_lost: int = 0
    """By Redis, and so sent again by workers."""
    stopped_by_budget: int = 0


class Storm:
    def __init__(self, fleet, seed, *, hurried=False):
        """The fleet needs a `ReplicatedRedis`. If `hurried`, its sentinel is told when the master dies."""
        self.hurried = hurried
        self.faults = []
        """Each with the time at which it began."""
        self.fleet, self.seed, self.random = fleet, seed, Random(seed)
        self.repo = make_repo(fleet.folder / "repo", {"steps.txt": "start\n"})
        self.jobs = {}
        """The task of each job, by its id. The task is how the provider's bill is split."""
        self.workers = {}
        """Those that are neither dead nor frozen, by the key that they send to the provider."""
        self.thaws = []

    def run(self, jobs, rounds, patience):
        """Each round has every fault once, and each fault strikes a fresh wave of jobs."""
        self._script_models()
        for worker in [self._start_worker() for _ in range(WORKERS)]:
            self.fleet.wait_until_listed(worker)
        faults = [fault for _ in range(rounds) for fault in self.random.sample(FAULTS, len(FAULTS))]
        with Client(self.fleet.redis.url, cwd=self.repo) as client:
            for wave, fault in enumerate(faults):
                for number in range(wave, jobs, len(faults)):
                    self._submit(client, number)
                self.faults.append((time.time(), fault))
                getattr(self, f"_{fault}")()
            deadline = time.monotonic() + patience
            results = {}
            for job_id in self.jobs:
                with suppress(TimeoutError, CouncilError):  # The audit says which.
                    results[job_id] = client.wait(job_id, timeout=max(1, deadline - time.monotonic()))
            for thaw in self.thaws:
                thaw.join()
            self._wait_until_idle()
            return self._audit(client, results)

    def _script_models(self):
        def slowly(script):
            def reply(request):
                time.sleep(Random(f"{self.seed} {_question(request)}").uniform(0.2, 0.6))
                return script(request)

            return reply

        def spends_all_it_may(request):
            return Reply(calls=[("ls", {})], output_tokens=request.output_cap)

        scripts = {"arbiter": prefers(f"{WINNER}!"), "greedy": spends_all_it_may}
        for name in MEMBERS:
            # Appending shows in the patch if a step is lost or applied twice.
            scripts[f"{name}-coder"] = runs("echo first >> steps.txt", f"echo '{name}!' >> steps.txt")
            scripts[f"{name}-advisor"] = turns(calls("ls"), says(f"{name}!"))
        self.fleet.models.update({name: slowly(script) for name, script in scripts.items()})

    def _submit(self, client, number):
        task = f"Task number {number}."
        options = {"judge": "openai/arbiter", "seed": number, "budget_tokens": AMPLE_BUDGET, "repo": "."}
        match number % 4:
            case 0:
                members = [f"{name}-coder" for name in MEMBERS]
                options |= {"strategy": "compete", "verify": "grep -q first steps.txt"}
            case 1:
                members = ["greedy"] * len(MEMBERS)
                options |= {"strategy": "judge", "budget_tokens": self.random.randrange(40_000, 80_000)}
            case _:
                members = [f"{name}-advisor" for name in MEMBERS]
                options |= {"strategy": "judge"}
        self.jobs[client.submit(task, models=models(*members), **options)] = task

    def _start_worker(self):
        key = f"sk-worker-{self.random.getrandbits(64)}"
        self.workers[key] = self.fleet.start_worker(slots=16, wait=False, OPENAI_API_KEY=key)
        return self.workers[key]

    def _caught_mid_request(self):
        """The key of a worker that is being billed at this moment."""
        provider = self.fleet.provider
        return provider.wait_for(
            lambda: next((r.key for r in provider.requests if not r.ended and r.key in self.workers), None)
        )

    def _kill(self):
        self.fleet.kill(self.workers.pop(self._caught_mid_request()))
        self.fleet.wait_until_listed(self._start_worker())

    def _freeze(self):
        key = self._caught_mid_request()
        worker = self.workers.pop(key)
        worker.send_signal(signal.SIGSTOP)

        def thaw():
            worker.send_signal(signal.SIGCONT)
            self.workers[key] = worker

        self.thaws.append(threading.Timer(FROZEN_SECONDS, thaw))
        self.thaws[-1].start()
        # A Redis restart pauses takeovers, so it would otherwise let the worker wake with its leases.
        self.thaws[-1].join(LEASE_SECONDS + 1)

    def _restart_redis(self):
        self._caught_mid_request()
        self.fleet.redis.kill()
        time.sleep(self.random.uniform(0.5, 2))
        self.fleet.redis.start()

    def _fail_over(self):
        """To a replica that lacks the master's last writes."""
        provider, redis = self.fleet.provider, self.fleet.redis
        self._caught_mid_request()
        redis.cut_replica_off()
        enough = len(provider.requests) + LOST_REQUESTS
        until(lambda: len(provider.requests) >= enough or not self.fleet.store.fleet.has_live_jobs(FLEET))
        redis.kill()
        redis.promote_replica(forced=self.hurried)
        redis.rejoin()
        # A worker that is killed before it has handed in its lost writes takes them with it.
        until(self._has_caught_up)

    def _has_caught_up(self):
        master = self.fleet.redis.master
        noticed = master.call("GET", "council:server") == str(master.call("INFO")["run_id"]).encode()
        return noticed and not master.call("ZCOUNT", "council:awaited", time.time() * 1000, "+inf")

    def _wait_until_idle(self):
        """So that whatever a woken worker still tries is in the audit."""
        for worker in self.workers.values():
            worker.terminate()
        for worker in self.workers.values():
            worker.wait()
        provider = self.fleet.provider
        provider.wait_for(lambda: all(request.ended for request in provider.requests))

    def _audit(self, client, results):
        audit, requests = Audit(), {task: [] for task in self.jobs.values()}
        for request in self.fleet.provider.requests:
            requests[_task(request)].append(request)
        for job_id, task in self.jobs.items():
            if not self.fleet.store.jobs.summaries([job_id]):
                audit.lost.append(f"{task} Redis no longer has it.{self._history(job_id)}")
                continue
            job, billed = client.get(job_id), sum(request.billed for request in requests[task])
            if billed > job.limits.budget_tokens:
                audit.over_budget.append(
                    f"{task} Billed {billed} of {job.limits.budget_tokens}.{self._history(job_id)}"
                )
            if job_id not in results:
                stuck = f"Still {job.status}: {[(leg.id, leg.status) for leg in job.legs]}"
                audit.lost.append(f"{task} {stuck}{self._history(job_id)}")
                continue
            events = self._events(job_id)
            findings = (
                (audit.lost, _wrong_result(job)),
                (audit.doubled, _double_result(job, results[job_id], events)),
                (audit.misbilled, _wrong_bill(job, billed, requests[task], events)),
            )
            for broken, finding in findings:
                if finding:
                    broken.append(f"{task} {finding}{self._history(job_id)}")
            audit.takeovers += sum(leg.takeovers for leg in job.legs)
            audit.stopped_by_budget += any(leg.failure == "budget" for leg in job.legs)
        audit.writes_lost = sum(map(int, re.findall(r"Redis lost (\d+) writes", self._logs())))
        return audit

    def _events(self, job_id):
        return self.fleet.store.jobs.events(job_id, "0", wait=False)

    def _logs(self):
        return "".join(log.read_text() for log in sorted(self.fleet.folder.glob("worker-*.log")))

    def _history(self, job_id):
        """For finding the cause: the job's events among the faults, and what the workers logged of it."""
        timeline = [(at, f"FAULT {fault}") for at, fault in self.faults]
        for event in self._events(job_id):
            what = f"{event.leg or 'the job'} {event.kind} {event.text} (worker {event.worker})"
            timeline.append((int(event.id.partition("-")[0]) / 1000, what))
        lines = [f"{time.strftime('%X', time.localtime(at))} {what}" for at, what in sorted(timeline)]
        lines += [line for line in self._logs().splitlines() if job_id in line]
        return "".join(f"\n    {line}" for line in lines)


def _task(request):
    return re.search(r"Task number \d+\.", request.text)[0]


def _question(request):
    """The same for a request that is sent again."""
    return _task(request), request.model, request.turn, tuple(text for _, text in request.ballot)


def _wrong_result(job):
    if job.limits.budget_tokens < AMPLE_BUDGET:
        as_scripted = job.status == "undecided" and all(leg.failure == "budget" for leg in job.legs)
    elif job.strategy == "compete":
        as_scripted = job.verified and job.answer.endswith(f" start\n+first\n+{WINNER}!\n")
    else:
        as_scripted = job.answer == f"{WINNER}!"
    failures = [(leg.id, leg.failure, leg.error) for leg in job.legs if leg.failure]
    return None if as_scripted else f"Ended {job.status} with {job.answer!r}. {job.reason} {failures}"


def _double_result(job, first_seen, events):
    endings = Counter(event.leg or "the job" for event in events if event.kind in ("finished", "ended"))
    if twice := [name for name, count in endings.items() if count > 1]:
        return f"Ended more than once: {twice}."
    return None if job == first_seen else "Its result changed after it was given."


def _wrong_bill(job, billed, requests, events):
    # A request whose worker was lost is charged as reserved, which is more than it cost.
    if job.tokens + job.usage.unconfirmed < billed or (job.tokens > billed and not job.usage.estimated):
        return f"The ledger says {job.tokens} tokens, and the provider {billed}."
    # The greedy members share a model, so their requests cannot be told apart.
    questions = [_question(request) for request in requests if request.model != "greedy"]
    repeated = len(questions) - len(set(questions))
    # A worker that is lost together with Redis is not counted, and its legs show as handed over.
    moves = Counter(event.leg for event in events if event.kind in ("lost", "handed-over"))
    in_flight = sum(moves[leg.id] * (2 if leg.kind == "arbiter" else 1) for leg in job.legs)
    return (
        f"{repeated} requests were repeated; takeovers explain {in_flight}." if repeated > in_flight else None
    )
