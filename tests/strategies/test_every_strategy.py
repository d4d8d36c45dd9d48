"""What the spine gives every installed strategy. A new strategy needs one line in `ROSTERS`."""

import json
from threading import Event

import pytest

from council import Client
from council.strategy.definition import find, installed
from tests.support.fleet import Fleet, expire_leases, models, most_at_once
from tests.support.provider import Reply, calls, fails, prefers, says, turns
from tests.support.repos import make_repo, write
from tests.support.reviews import finds
from tests.support.voting import votes

pytestmark = pytest.mark.slow

AGREES = votes("yes", stance="approve")
ALSO_AGREES = votes("yes", stance="approve", confidence=1)
LOOKS_AROUND = turns(*[calls("ls", path=".")] * 4, says("Done."))


def writes(word):
    return turns(calls("write", path=f"{word}.txt", content=word), says("Done."))


# Each strategy's members, as scripts, and its options. Trouble comes to the second member.
ROSTERS = {
    "compete": ([writes("one"), writes("two")], {}),
    "council-rounds": ([AGREES, turns(votes("no"), AGREES)], {}),
    "critic-loop": ([turns(says("Rough."), says("Fine.")), lambda r: critic(r)], {}),
    "debate": ([AGREES, ALSO_AGREES], {}),
    "fanout": ([says("One."), says("Two.")], {}),
    "flow": ([says("One."), says("Two.")], {"flow": "flow.yaml"}),
    "judge": ([says("One."), says("Two.")], {}),
    "ladder": ([writes("one"), writes("two")], {"verify": "test -e two.txt"}),
    "magi": ([AGREES, ALSO_AGREES], {}),
    "map": ([says(json.dumps(["x", "y"])), says("Done.")], {}),
    "pair": ([LOOKS_AROUND, says("Go on.")], {"repo": "."}),
    "pipeline": ([says("One."), says("Two.")], {}),
    "plan": ([None, turns(calls("ls", path="."), says("- [ ] Go\n  verify: make"))], {"repo": "."}),
    "review": ([finds(), finds()], {"base": "HEAD"}),
    "solo": ([None, writes("two")], {}),
    "synthesize": ([says("One."), says("Two.")], {}),
    "tasks": ([writes("one"), writes("two")], {"params": {"strategy": "ladder"}}),
}
# `score` asks no model, so no such trouble can reach it.
STRATEGIES = sorted(installed().keys() - {"score"})
FLOW = "phases: [{id: first, strategy: fanout}, {id: then, strategy: pipeline, needs: [first]}]"
TASKS = {"tasks": "- [ ] Do {}\n  verify: test -e two.txt"}
BUDGET = 16_000


def critic(request):
    return AGREES(request) if "Fine." in request.text else votes("no", stance="revise")(request)


class Jobs:
    """One job of each strategy, all in flight at once on one fleet."""

    def __init__(self, fleet, client):
        self.fleet, self.client = fleet, client

    def submit(self, trouble, second=lambda name, script: script, **options):
        self.fleet.models["arbiter"] = prefers("")
        ids = {}
        for name in filter(ROSTERS.__contains__, STRATEGIES):
            (first, other), own = ROSTERS[name]
            seats = {f"{trouble}-{name}-1": first, f"{trouble}-{name}-2": second(name, other)}
            seats = {model: script for model, script in seats.items() if script}
            self.fleet.models.update(seats)
            judge = {"judge": "openai/arbiter"} if find(name).judged else {}
            task = TASKS.get(name, "{}").format(f"[{trouble} {name}]")
            ids[name] = self.client.submit(
                task, strategy=name, models=models(*seats), **judge | own | options
            )
        return ids

    def submit_held(self, trouble, released):
        """Returns once every job's second member is in the middle of a request."""

        def held(name, script):
            return lambda request: script(request) if released.wait(120) else Reply(status=500)

        ids, provider = self.submit(trouble, held), self.fleet.provider
        provider.wait_for(lambda: all(provider.to(f"{trouble}-{name}-2") for name in ids))
        return ids

    def wait(self, trouble, ids):
        """Each finished job, with its requests."""
        jobs = {name: self.client.wait(job, timeout=120) for name, job in ids.items()}
        requests = list(self.fleet.provider.requests)
        return {
            name: (job, [each for each in requests if f"[{trouble} {name}]" in each.text])
            for name, job in jobs.items()
        }

    def provider_failure(self):
        self.fleet.models["main"] = lambda request: next(
            other(request) for name, ((_, other), _) in ROSTERS.items() if f"[failure {name}]" in request.text
        )
        return self.wait("failure", self.submit("failure", lambda *_: fails(401), main="openai/main"))

    def cancellation(self):
        released = Event()
        ids = self.submit_held("cancel", released)
        for job in ids.values():
            self.client.cancel(job)
        try:
            return self.wait("cancel", ids)
        finally:
            released.set()

    def exhausted_budget(self):
        def talkative(name, script):
            return says("And on.", output_tokens=10**6)

        return self.wait("budget", self.submit("budget", talkative, budget_tokens=BUDGET))

    def killed_worker(self, worker):
        """Its successor has one slot."""
        released = Event()
        ids = self.submit_held("kill", released)
        self.fleet.kill(worker)
        before = {name: self.client.get(job) for name, job in ids.items()}
        released.set()
        expire_leases(self.fleet)
        self.fleet.start_worker(slots=1)
        return {name: (*seen, before[name]) for name, seen in self.wait("kill", ids).items()}

    def one_slot(self):
        return self.wait("slot", self.submit("slot"))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("every-strategy")
    repo = make_repo(folder / "repo", {"flow.yaml": FLOW})
    write(repo, {"to-review.txt": "new\n"})
    with pytest.MonkeyPatch.context() as environment, Fleet(folder / "fleet") as fleet:
        environment.setenv("COUNCIL_HOME", str(folder / "home"))
        worker = fleet.start_worker(slots=64)
        with Client(fleet.redis.url, cwd=repo) as client:
            jobs = Jobs(fleet, client)
            return {
                recovers_on_the_main_model: jobs.provider_failure(),
                stops_when_cancelled: jobs.cancellation(),
                keeps_to_its_budget: jobs.exhausted_budget(),
                outlives_its_worker: jobs.killed_worker(worker),
                needs_only_one_slot: jobs.one_slot(),
            }


def recovers_on_the_main_model(job, requests):
    assert job.status == "done", job.reason
    assert not any(leg.failure for leg in job.legs)
    assert any([each.failure for each in leg.attempts] == ["provider", None] for leg in job.legs)
    assert job.usage.spent == sum(each.billed for each in requests)


def stops_when_cancelled(job, requests):
    assert (job.status, job.exit_code) == ("cancelled", 130)
    assert "cancelled" in {leg.status for leg in job.legs} <= {"cancelled", "done"}
    assert all(leg.text or leg.paused for leg in job.legs if leg.status == "done")


def keeps_to_its_budget(job, requests):
    assert job.status in ("done", "undecided"), job.reason
    assert {leg.failure for leg in job.legs} - {None} == {"budget"}
    assert job.usage.spent == sum(each.billed for each in requests) <= BUDGET


def outlives_its_worker(job, requests, before):
    assert job.status == "done", job.reason
    assert any(leg.takeovers for leg in job.legs)
    assert all(len(leg.attempts) == 1 for leg in job.legs)
    assert all(job.leg(leg.id).attempts == leg.attempts for leg in before.legs if leg.status == "done")


def needs_only_one_slot(job, requests):
    assert job.status == "done", job.reason
    assert most_at_once(requests) <= 1 < len(requests)


PROMISES = [
    recovers_on_the_main_model,
    stops_when_cancelled,
    keeps_to_its_budget,
    outlives_its_worker,
    needs_only_one_slot,
]


@pytest.mark.timeout(400)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_strategy_comes_through_every_kind_of_trouble(seen, strategy):
    assert strategy in ROSTERS, "Give it a line in ROSTERS."
    for promise in PROMISES:
        promise(*seen[promise][strategy])
