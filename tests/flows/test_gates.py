import json
import threading

import pytest

from council.errors import CouncilError
from tests.flows.test_phases import AFTER_A, heard, run, statuses
from tests.support.fleet import until
from tests.support.provider import after, says

GATE = {"gate": True}


@pytest.fixture
def gated(fleet, flow):
    fleet.models.update(planner=says("The plan."), builder=says("Built."))
    return flow(a=("pipeline", "planner", GATE), b=("pipeline", "builder", AFTER_A))


def test_the_command_stops_at_a_gate_and_goes_on_once_approved(fleet, council, gated):
    ran = council("flow", gated["flow"], "Do it.", "--teams", gated["teams_file"], expect=2)
    assert (ran.out, "council approve" in ran.err) == (b"", True)
    assert fleet.store.connection.call("ZCARD", "council:v1:leases") == 0
    assert council("wait", "--json", expect=2).json["status"] == "waiting"
    assert (
        "To be approved, phase a: Every step finished.\nAnswer of a: The plan."
        in council("show").out.decode()
    )
    assert not heard(fleet, "builder")
    assert "not at 'b'" in council("approve", "--gate", "b", expect=1).err
    council("approve")
    assert council("wait").out == b"Built.\n"
    assert len(fleet.provider.requests) == 2
    assert "not waiting" in council("reject", expect=1).err


def test_a_rejection_blocks_what_follows_and_a_replay_asks_again(fleet, client, gated):
    job = run(client, gated)
    client.reject(job.id)
    job = client.wait(job.id, timeout=60)
    assert (job.status, job.exit_code, statuses(job)) == ("failed", 5, {"a": "rejected", "b": "blocked"})
    again = client.wait(client.replay(job.id), timeout=60)
    assert (again.status, len(fleet.provider.requests)) == ("waiting", 1)


def test_cancelling_a_waiting_job_keeps_its_work(client, gated):
    job = run(client, gated)
    assert client.cancel(job.id)
    job = client.wait(job.id, timeout=60)
    assert (job.status, job.phases[0].status, job.phases[0].answer) == ("cancelled", "cancelled", "The plan.")
    with pytest.raises(CouncilError, match="not waiting"):
        client.approve(job.id)


def test_other_phases_go_on_beside_a_gate_and_two_gates_are_answered_by_name(fleet, client, flow):
    release = threading.Event()
    fleet.models.update(quick=says("Quick."), slow=after(release, says("Slow.")))
    options = flow(
        a=("fanout", "quick", GATE), b=("fanout", "slow", {}), c=("fanout", "quick", GATE | {"needs": "b"})
    )
    job_id = client.submit("Do it.", **options)
    assert until(lambda: (job := client.get(job_id)).gates and job).status == "running"
    release.set()
    assert statuses(client.wait(job_id, timeout=60)) == {"a": "waiting", "b": "done", "c": "waiting"}
    with pytest.raises(CouncilError, match="a, c"):
        client.approve(job_id)
    client.approve(job_id, gate="c")
    assert statuses(client.wait(job_id, timeout=60)) == {"a": "waiting", "b": "done", "c": "done"}
    client.approve(job_id)
    assert client.wait(job_id, timeout=60).status == "done"


def test_a_tie_reaches_no_gate_and_blocks(fleet, client, flow):
    fleet.models.update(yes=says('{"result": "yes"}'), no=says('{"result": "no"}'))
    job = run(client, flow(a=("magi", "yes no", GATE), b=("fanout", "yes", AFTER_A)))
    assert (job.status, job.gates, statuses(job)) == ("undecided", (), {"a": "undecided", "b": "blocked"})
    assert job.phases[0].vote.outcome == "tie"


@pytest.mark.parametrize("gate", [False, True])
def test_only_a_person_lets_an_unapproved_draft_through(fleet, client, flow, gate):
    review = json.dumps({"result": "No.", "stance": "reject"})
    fleet.models.update(writer=says("A draft."), critic=says(review), next=says("Next."))
    loop = ("critic-loop", "writer critic", {"gate": gate, "params": {"rounds": 1}})
    job = run(client, flow(a=loop, b=("fanout", "next", AFTER_A)))
    if gate:
        client.approve(job.id)
        job = client.wait(job.id, timeout=60)
    assert (job.status, job.phases[0].status) == ("done" if gate else "undecided", "undecided")
    assert ("A draft." in heard(fleet, "next")) is gate


def test_whoever_approves_a_vote_is_shown_the_whole_dissent(fleet, client, council, flow):
    fleet.models.update(
        keen=says(json.dumps({"result": "Ship it.", "vote": "ship"})),
        wary=says(json.dumps({"result": "Wait. " * 200 + "It drops the table.", "vote": "wait"})),
    )
    job = run(client, flow(a=("magi", "keen keen wary", GATE | {"params": {"reflect": False}})))
    assert b"It drops the table." in council("show", job.id).out
