"""Jobs on a fleet whose workers are killed and frozen and whose Redis is restarted, then an audit.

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
from council.store.leases import LEASE_SECONDS
from tests.support.fleet import models
from tests.support.provider import Reply, calls, prefers, runs, says, turns
from tests.support.repos import make_repo

WORKERS = 3
FAULTS = ("kill", "freeze", "restart_redis")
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
    stopped_by_budget: int = 0


class Storm:
    def __init__(self, fleet, seed):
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
                getattr(self, f"_{fault}")()
            deadline = time.monotonic() + patience
            results = {}
            for job_id in self.jobs:
                with suppress(TimeoutError):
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
            job, billed = client.get(job_id), sum(request.billed for request in requests[task])
            if billed > job.limits.budget_tokens:
                audit.over_budget.append(f"{task} Billed {billed} of {job.limits.budget_tokens}.")
            if job_id not in results:
                audit.lost.append(f"{task} Still {job.status}: {[(x.id, x.status) for x in job.legs]}")
                continue
            findings = (
                (audit.lost, _wrong_result(job)),
                (audit.doubled, _double_result(job, results[job_id], client.events(job_id))),
                (audit.misbilled, _wrong_bill(job, billed, requests[task])),
            )
            for broken, finding in findings:
                if finding:
                    broken.append(f"{task} {finding}")
            audit.takeovers += sum(leg.takeovers for leg in job.legs)
            audit.stopped_by_budget += any(leg.failure == "budget" for leg in job.legs)
        return audit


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


def _wrong_bill(job, billed, requests):
    # A request whose worker was lost is charged as reserved, which is more than it cost.
    if job.tokens + job.usage.unconfirmed < billed or (job.tokens > billed and not job.usage.estimated):
        return f"The ledger says {job.tokens} tokens, and the provider {billed}."
    # The greedy members share a model, so their requests cannot be told apart.
    questions = [_question(request) for request in requests if request.model != "greedy"]
    repeated = len(questions) - len(set(questions))
    in_flight = sum(leg.takeovers * (2 if leg.kind == "arbiter" else 1) for leg in job.legs)
    return (
        f"{repeated} requests were repeated; takeovers explain {in_flight}." if repeated > in_flight else None
    )
