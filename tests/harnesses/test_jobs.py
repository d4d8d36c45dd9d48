"""Whole jobs whose outside agents are shell scripts. Their worker has a council.toml of its own."""

import json

import pytest

from council.errors import CouncilError
from tests.support.fleet import KEY, Fleet, descendants, expire_leases, is_gone, until
from tests.support.provider import fails, in_order, prefers, runs, says

FIX = "echo right > word.txt"
ASK = """
ask() {
    curl -s "$OPENAI_BASE_URL/${2:-chat/completions}" -H "Authorization: Bearer ${3:-$OPENAI_API_KEY}" \\
        -d "{\\"model\\": \\"dearest\\", \\"messages\\": []$1}"
}
"""
SCRIPTS = {
    "tireless": f"{FIX}; echo x > .scratch; while :; do ask ', \"stream\": true'; done",
    "once": f"ask > /dev/null; {FIX}; echo Fixed.",
    "noting": 'ask > /dev/null; echo "$1" > notes.txt; echo Noted.',
    "idle": "echo Nothing to do.",
    "waiting": "until read answer; do echo Continue?; sleep 0.2; done",
    "crashing": f"{FIX}; echo Out of memory >&2; exit 3",
    "careless": f"""{FIX}; printf %s "$1" > task.txt; printf %s "$2" > other.txt
        {{ ask '' embeddings; ask '' '' stale; ask ', "n": 2'; ask; ask; }} > replies.txt""",
    "resuming": f"if grep -qx right word.txt; then cat > told.txt; ask; else {FIX}; ask; sleep 600; fi",
    "subscriber": f'{FIX}; echo "key:$OPENAI_API_KEY" | cat - ~/.agent/login > seen.txt',
}


def start_worker(fleet, folder, **variables):
    home, tables = fleet.folder / folder, []
    for name, script in SCRIPTS.items():
        words = ["sh", "-c", ASK + script, "sh", *(() if name == "resuming" else ("{task}", "{model}"))]
        login = 'login = [".agent/login"]' if name == "subscriber" else ""
        tables.append(f'[harnesses.{name}]\ncommand = {json.dumps(words)}\nignore = [".scratch"]\n{login}\n')
    (home / "user/.agent").mkdir(parents=True)
    (home / "user/.agent/login").write_text("made-up\n")
    (home / "council.toml").write_text("".join(tables) + '[harnesses.absent]\ncommand = ["no-such-agent"]\n')
    return fleet.start_worker(home=home, HOME=home / "user", COUNCIL_SILENCE_SECONDS=3, **variables)


@pytest.fixture(scope="module")
def shared_fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with Fleet(folder, forks=True) as fleet:
        fleet.worker = start_worker(fleet, "first")
        yield fleet


def race(client, *members, task="Fix the word.", **options):
    job = client.submit(task, models=members, judge="openai/arbiter", verify="sh check.sh", **options)
    return client.wait(job)


def test_an_agent_that_never_stops_is_ended_within_the_budget_and_judged(fleet, client):
    fleet.models.update(
        greedy=says("more", output_tokens=5000), own=runs(f"{FIX}; touch z"), arbiter=prefers("nothing")
    )
    job = race(client, "tireless:openai/greedy", "openai/own", budget_tokens=60_000)

    leg = job.legs[0]
    assert (leg.failure, leg.verified, [file.path for file in leg.files]) == ("budget", True, ["word.txt"])
    assert len(fleet.provider.to("arbiter")[0].ballot) == 2
    assert {request.key for request in fleet.provider.to("greedy")} == {KEY}
    assert job.usage.spent == fleet.provider.billed <= 60_000


def test_each_way_to_fail_is_named_and_a_provider_failure_is_run_again(fleet, client):
    fleet.models.update(good=says("ok"), locked=fails(401, f"Bad key {KEY}"), arbiter=prefers("right"))
    agents = [f"{name}:openai/good" for name in ("idle", "waiting", "crashing")]
    job = race(client, *agents, "once:openai/locked", "once:openai/typo", main="openai/good")

    idle, waiting, crashing, locked, typo = job.legs[:5]
    assert (idle.failure, waiting.failure, crashing.failure) == ("agent", "timeout", "agent")
    assert "changed no file" in idle.error
    assert "Out of memory" in crashing.error
    assert crashing.patch
    assert [attempt.failure for attempt in locked.attempts] == ["provider", None]
    assert [attempt.failure for attempt in typo.attempts] == ["unknown-model", None]
    assert (locked.harness, locked.text, locked.verified) == ("once", "Fixed.", True)
    assert KEY not in job.model_dump_json()


def test_the_task_stays_text_and_the_proxy_serves_only_what_it_can_meter(fleet, client, monkeypatch):
    monkeypatch.setitem(fleet.provider.output_limits, "echo", 16_384)
    fleet.models.update(own=runs("true"), echo=in_order(fails(500), says(f"I saw {KEY}"), says("ok")))
    task = "$(touch ran) `touch ran` '\" {task} {url}\n-n"
    job = race(client, "careless:openai/echo", "openai/own", task=task)

    patch = job.legs[0].answer
    assert {file.path for file in job.legs[0].files} == {"word.txt", "task.txt", "other.txt", "replies.txt"}
    for expected in ("+" + task.replace("\n", "\n+"), "+{model}", "Only POST", "token", "`n`", "I saw ***"):
        assert expected in patch
    assert [request.output_cap for request in fleet.provider.to("echo")] == [32_000, *[16_384] * 3]
    assert (job.usage.spent, job.usage.estimated) == (fleet.provider.billed, False)


def test_an_unmetered_agent_has_its_login_and_unknown_usage(fleet, client, repo):
    member = "{agent: operator, harness: subscriber, model: anthropic/any, metered: false}"
    (repo / "teams.yaml").write_text(f"mine: [{member}]\n")
    options = {"strategy": "solo", "team": "mine", "repo": repo}
    job = client.wait(client.submit("Fix it.", **options))

    assert "+key:\n+made-up\n" in job.answer
    usage = job.model_dump(mode="json")["legs"][0]["attempts"][0]["usage"]
    assert (usage["unknown"], usage["input"], usage["output"], usage["cost_usd"]) == (True, None, None, None)
    with pytest.raises(CouncilError, match="budget-usd"):
        client.submit("Fix it.", budget_usd=1, **options)


def test_a_follow_up_and_a_replay_start_the_same_harness_again(fleet, client):
    fleet.models.update(good=says("ok"), down=fails(401), adviser=says("Mind the gap."))
    failed = client.wait(
        client.submit("Fix it.", strategy="pair", models=["noting:openai/down", "openai/adviser"], repo=".")
    )
    assert failed.legs[0].failure == "provider"

    job = client.wait(client.replay(failed.id, model="openai/good"))
    assert [leg.harness for leg in job.legs] == ["noting", None, "noting"]
    for said in ("Fix it.", "You replied:\n+Noted.", "Mind the gap."):
        assert said in job.answer


def test_an_outside_agent_is_not_named_on_the_ballot_and_its_model_reviews_peers(fleet, client):
    def member(answer):
        return lambda request: (prefers("pears") if request.ballot else says(answer))(request)

    fleet.models.update(a=member("ok"), b=member("pears"), c=member("Noting is wrong."))
    fleet.models["arbiter"] = prefers("pears")
    roster = ["noting:openai/a", "openai/b", "openai/c"]
    options = {"strategy": "judge", "repo": ".", "judge": "openai/arbiter", "params": {"peer_review": True}}
    job = client.wait(client.submit("Pick.", models=roster, **options))

    assert job.leg("advisor-1/peer-review").verdict.finalists == ("advisor-2",)
    assert "[masked] is wrong." in fleet.provider.to("arbiter")[0].text


def test_what_cannot_run_is_refused_at_submission(client):
    with pytest.raises(CouncilError, match="No running worker has the harness absent"):
        race(client, "absent:openai/a", "openai/b")
    with pytest.raises(CouncilError, match="can run once on local models"):
        race(client, "once:local/a", "openai/b")


def test_another_worker_even_without_a_sandbox_goes_on_from_the_stored_patch(fleet, client):
    fleet.models["good"] = says("ok")
    job = client.submit("Fix it.", strategy="solo", models=["resuming:openai/good"])
    until(lambda: any(leg.patch and leg.usage.requests for leg in fleet.store.jobs.get(job).legs))
    [sleeper] = until(lambda: descendants(fleet.worker, "sleep"))
    fleet.kill(fleet.worker)
    expire_leases(fleet)
    fleet.worker = start_worker(fleet, "second", COUNCIL_SANDBOX="off")
    done = client.wait(job)

    assert "+Fix it." in done.answer
    assert "You were interrupted" in done.answer
    assert (done.usage.requests, is_gone(sleeper)) == (2, True)
