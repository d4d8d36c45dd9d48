from tests.support.fleet import models, run_council
from tests.support.provider import calls, in_order, says
from tests.support.repos import fingerprint

GOOD = "- [ ] Fix the word\n  files: word.txt\n  verify: sh check.sh\n"
IDLE = GOOD.replace("check.sh", "check.sh || true")


def test_a_corrected_plan_is_printed_and_saved_but_never_over_a_file(fleet, repo, tmp_path):
    fleet.models["planner"] = in_order(
        calls("write", path="word.txt", content="right"), says(IDLE), says(f"Here:\n```md\n{GOOD}```\nEnjoy!")
    )
    before, file = fingerprint(repo), tmp_path / "tasks.md"
    command = ["plan", "Fix it.", "-m", "openai/planner", "--output", file]

    assert run_council(*command, cwd=repo, env=fleet.environment()).out == file.read_bytes() == GOOD.encode()
    assert "cannot fail" in fleet.provider.to("planner")[-1].text
    assert fingerprint(repo) == before
    assert "exists" in run_council(*command, cwd=repo, env=fleet.environment(), expect=1).err
    assert len(fleet.provider.requests) == 3


def test_a_plan_that_still_cannot_run_is_no_answer(fleet, client):
    fleet.models["planner"] = says(IDLE)
    job = client.wait(client.submit("Fix it.", strategy="plan", models=models("planner"), repo="."))

    assert (job.exit_code, job.answer, [leg.text.strip() for leg in job.legs]) == (
        2,
        None,
        [IDLE.strip()] * 2,
    )
    assert "cannot fail" in job.reason
