from datetime import timedelta
from threading import Event

import pytest

from council.errors import CouncilError
from tests.support.fleet import ask, compete, leg_on, until
from tests.support.provider import after, fails, prefers, runs, says


@pytest.fixture(autouse=True)
def scripts(fleet):
    fleet.models.update(
        a=says("apples"), b=says("pears"), down=fails(401), main=says("rescued"), arbiter=prefers("rescued")
    )


@pytest.fixture
def replay(fleet, client):
    """Returns the new job, and the models that it asked."""

    def run(job, **options):
        fleet.provider.requests.clear()
        new = client.wait(client.replay(job.id, **options), timeout=60)
        assert client.get(job.id) == job
        assert (new.replay_of, new.usage.spent) == (job.id, fleet.provider.billed)
        return new, {request.model for request in fleet.provider.requests}

    return run


def test_only_the_failed_leg_and_the_verdict_are_paid_for(fleet, client, replay):
    first = client.wait(ask(client, "a", "b", "down"))
    fleet.store.fleet.set_main("openai/main")
    second, asked = replay(first)

    assert (second.answer, second.children, asked) == ("rescued", 2, {"main", "arbiter"})
    assert leg_on(second, "a").reused_from == first.id
    assert fleet.store.legs.transcript(second.id, leg_on(second, "a").id, 1)[-1].text == "apples"
    with pytest.raises(CouncilError, match=r"No leg .* failed"):
        client.replay(second.id)


def test_main_is_read_now_and_the_jobs_old_main_is_not_asked_again(fleet, client, replay):
    fleet.models.update(old=fails(401), new=fails(401))
    first = client.wait(ask(client, "a", "down", main="openai/old"))
    fleet.store.fleet.set_main("openai/new")
    second, asked = replay(first)
    assert asked == {"new"}

    third, asked = replay(second, model="openai/main")
    assert (third.answer, asked) == ("rescued", {"main", "arbiter"})


def test_a_leg_that_recovered_has_not_failed(client):
    job = client.wait(ask(client, "a", "down", main="openai/main"))
    with pytest.raises(CouncilError, match=r"No leg .* failed"):
        client.replay(job.id)


def test_chosen_legs_alone_run_again(client, replay):
    first = client.wait(ask(client, "a", "down", "down"))
    good, chosen, other = (leg.id for leg in first.legs)
    for leg, message in [(good, "did not fail"), ("nobody", "has no leg")]:
        with pytest.raises(CouncilError, match=message):
            client.replay(first.id, legs=[leg], model="openai/main")
    second, _ = replay(first, legs=[chosen], model="openai/main")
    assert (second.winner, second.leg(other).failure) == (chosen, "provider")

    third, asked = replay(second, model="openai/b")
    assert (third.winner, asked) == (chosen, {"b", "arbiter"})


def test_a_failed_arbiter_is_replayed_alone_and_another_judge_can_be_asked(fleet, client, replay):
    fleet.models.update(fond=prefers("pears"), other=prefers("apples"))
    first = client.wait(ask(client, "a", "b", judge="down"))
    assert first.status == "undecided"

    second, asked = replay(first, model="openai/fond")
    assert (second.answer, second.children, asked) == ("pears", 1, {"fond"})
    for job in (first, second):
        rejudged, asked = replay(job, judge="openai/other")
        assert (rejudged.answer, asked) == ("apples", {"other"})


def test_a_replayed_patch_is_verified_on_the_old_snapshot_even_after_gc(fleet, client, repo, replay):
    release = Event()
    fleet.models.update(wrong=runs("echo no > word.txt"), main=after(release, runs("echo right > word.txt")))
    first = client.wait(compete(client, "wrong", "down", verify="sh check.sh"))
    (repo / "check.sh").write_text("exit 1\n")
    second = client.replay(first.id, model="openai/main")
    assert not {first.id, second} & {*fleet.store.jobs.collect(timedelta(0))}
    release.set()
    job = client.wait(second, timeout=60)

    assert (job.status, job.verified, leg_on(job, "wrong").verified) == ("done", True, False)
    assert [command.reused_from for command in job.commands] == [first.id, first.id, None]
    assert fleet.store.jobs.collect(timedelta(days=1)) == []
    assert client.apply(second) == ["word.txt"]
    assert {first.id, second} <= {*fleet.store.jobs.collect(timedelta(0))}
    assert not fleet.store.connection.call("KEYS", "council:job:*")


def test_a_cancelled_job_can_be_finished_by_replay_but_a_live_one_cannot(fleet, client, replay):
    release = Event()
    fleet.models["held"] = after(release, says("late"))
    job_id = ask(client, "a", "held", "b", max_concurrency=1)
    until(lambda: fleet.provider.to("held"))
    with pytest.raises(CouncilError, match="still running"):
        client.replay(job_id, model="openai/main")
    client.cancel(job_id)
    cancelled = client.wait(job_id, timeout=60)
    second, asked = replay(cancelled, model="openai/main")
    release.set()
    assert (second.answer, asked) == ("rescued", {"main", "b", "arbiter"})
