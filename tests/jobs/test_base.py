"""The base's run holds nobody up, and is not made twice."""

import threading

import pytest

from tests.support.fleet import compete, leg_on
from tests.support.provider import Reply, accepts, runs, says
from tests.support.repos import commit, write


@pytest.fixture
def held(fleet):
    """A command that waits until the event is set, and the options that it needs."""
    release = threading.Event()
    fleet.models["gate"] = lambda _: release.wait() and Reply()
    body = '{"model": "gate", "messages": [{"role": "user", "content": "x"}]}'
    port = int(fleet.provider.origin.rpartition(":")[2])
    yield (
        f"curl -so /dev/null {fleet.provider.url}/chat/completions -d '{body}'",
        release,
        {"allow_local": [port]},
    )
    release.set()


def test_members_start_beside_a_slow_base_and_are_told_once_how_it_fails(fleet, client, held):
    wait, release, options = held

    def member(request):
        release.set()
        if "<base-failure>" not in request.text:
            return Reply(calls=[("ls", {})])
        done = request.tool_output.count("[Exit code 0.]")
        return Reply("Done.") if done == 2 else Reply(calls=[("bash", {"command": "echo right > word.txt"})])

    fleet.models.update(a=member, b=says("No."), arbiter=accepts)
    verify = f"{wait}; echo still-$(cat word.txt); sh check.sh"
    job = client.wait(compete(client, "a", "b", verify=verify, max_steps=1000, **options))
    assert (job.exit_code, leg_on(job, "a").evidence.base_passed) == (0, False)
    first, *_, last = fleet.provider.to("a")
    assert (first.text.count("still-wrong"), last.text.count("still-wrong")) == (0, 1)


def test_a_command_that_proves_broken_late_stops_the_members_and_keeps_their_work(fleet, client, held):
    wait, release, options = held

    def member(request):
        if request.turn:
            release.set()
        return Reply(calls=[("bash", {"command": "sleep 600" if request.turn else "echo right > word.txt"})])

    fleet.models.update(a=member, b=says("No."))
    job = client.wait(compete(client, "a", "b", verify=f"{wait}; no-such-runner", **options))
    assert (job.exit_code, leg_on(job, "a").status) == (1, "cancelled")
    assert "cannot run (exit 127), so the job was stopped" in job.reason
    assert "+right" in leg_on(job, "a").answer
    # The runner may have been installed since.
    assert client.wait(client.replay(job.id)).leg("base/verify").reused_from is None


def test_a_pass_is_remembered_for_its_tree_command_and_dependencies_and_a_failure_is_not(fleet, client, repo):
    commit(repo, {".gitignore": "node_modules\n", "node_modules/one/index.js": ""})

    def is_remembered(verify="true"):
        job = client.wait(compete(client, "a", "b", verify=verify, dry_run=True))
        return job.leg("base/verify").result.remembered

    assert [is_remembered(), is_remembered(), is_remembered("true; true")] == [False, True, False]
    for change in ({"node_modules/two/index.js": ""}, {"word.txt": "other\n"}):
        write(repo, change)
        assert [is_remembered(), is_remembered()] == [False, True]
    assert [is_remembered("false"), is_remembered("false")] == [False, False]


def test_only_what_the_base_compiled_reaches_other_worktrees(fleet, client):
    fleet.models.update(
        a=runs('ls "$GOCACHE"; touch "$GOCACHE/members"; echo right > word.txt'), arbiter=accepts
    )
    fleet.models["b"] = says("No.")
    verify = 'mkdir -p "$GOCACHE"; ls "$GOCACHE"; touch "$GOCACHE/$(cat word.txt)"'
    for _ in range(2):
        job = client.wait(compete(client, "a", "b", verify=verify))
        assert leg_on(job, "a").evidence.result.output.split() == ["testexpire.txt", "wrong"]
