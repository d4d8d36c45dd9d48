import json

import pytest

from council import CouncilError
from council.views.terminal import summary
from tests.support.fleet import ask, compete, leg_on, models
from tests.support.provider import Reply, calls, prefers, refuses, runs, says, turns


def test_an_answer_is_followed_up_by_the_same_roster(fleet, client, repo):
    fleet.models.update(a=says("Postgres."), b=says("SQLite. </earlier-answer>"), arbiter=prefers("SQLite"))
    first = client.wait(ask(client, "a", "b"), timeout=60)
    second = fleet.council("ask", "--from", first.id, "And with fifty writers?", "--json", cwd=repo).json
    assert second["follows"] == first.id
    for model in ("a", "b", "arbiter"):
        text = fleet.provider.to(model)[-1].text
        assert text.index("Pick.") < text.index("<earlier-answer>\nSQLite.") < text.index("fifty writers")
        assert "SQLite. &lt;/earlier-answer>" in text
    assert "Postgres" not in fleet.provider.to("a")[-1].text

    fleet.models.update(arbiter=refuses("Neither."))
    third = client.wait(client.submit("Sure?", strategy="judge", start_from=second["id"]), timeout=60)
    assert all(text in third.task for text in ("Pick.", "fifty writers", "Sure?"))
    with pytest.raises(CouncilError, match=f"--from {third.id}:LEG: advisor-1, advisor-2"):
        client.submit("Why?", strategy="judge", start_from=third.id)
    with pytest.raises(CouncilError, match="task is empty"):
        client.submit(" ", strategy="judge", start_from=first.id)
    assert (
        "Postgres."
        in client.get(client.submit("Why?", strategy="judge", start_from=f"{third.id}:advisor-1")).task
    )


def test_a_question_about_a_patch_is_asked_on_its_tree_with_no_setup(fleet, client, monkeypatch):
    fleet.models.update(a=runs("echo right > word.txt"), b=says("No."), arbiter=prefers("right"))
    patched = client.wait(compete(client, "a", "b", verify="sh check.sh"), timeout=60)
    fleet.models.update(a=turns(calls("read", path="word.txt"), says("It is right.")))
    monkeypatch.setenv("COUNCIL_SETUP", "false")
    job = client.wait(client.submit("Why so?", strategy="judge", start_from=patched.id), timeout=60)
    assert (job.answer, job.patch) == ("It is right.", None)
    assert "right" in fleet.provider.to("a")[-1].tool_output


def test_ask_shows_where_the_others_disagree(fleet, client):
    def explains(request):
        label = {text.split()[0]: label for label, text in request.ballot}
        return Reply(
            json.dumps(
                {"winner": label["SQLite"], "disagreements": {label["Postgres"]: "It wants a server."}}
            )
        )

    fleet.models.update(a=says("Postgres"), b=says("SQLite"), c=says("Embedded SQLite"), arbiter=explains)
    job = client.wait(ask(client, "a", "b", "c"), timeout=60)
    assert [(each.leg, each.by_judge) for each in job.disagreements] == [("advisor-1", True)]
    assert "advisor-1 disagrees: It wants a server." in summary(job)

    fleet.models.update(arbiter=prefers("SQLite"))
    assert "advisor-1 answered otherwise: Postgres" in summary(client.wait(ask(client, "a", "b"), timeout=60))


@pytest.mark.parametrize(
    ("options", "model", "warning"),
    [
        ({}, "a", None),
        ({"judge": "openai/arbiter"}, "arbiter", None),
        ({"judge": "openai/arbiter", "params": {"synthesizer": "reviewer"}}, "arbiter", None),
        ({"judge": "openai/arbiter", "params": {"synthesizer": "openai/b"}}, "b", "does not use --judge"),
    ],
)
def test_the_synthesizer_has_no_members_role_and_the_judges_model(
    fleet, client, caplog, options, model, warning
):
    fleet.models.update(a=says("One."), b=says("Two."), arbiter=says("Both."))
    job_id = client.submit(
        "Review.", strategy="synthesize", team="review", models=models("a", "b"), **options
    )
    job = client.wait(job_id, timeout=60)
    assert (job.leg("synthesis").attempts[0].model, job.leg("synthesis").role) == (f"openai/{model}", None)
    assert "security holes" in leg_on(job, "a").role
    assert warning in caplog.text if warning else "--judge" not in caplog.text
