"""Clicks that cost money or approve work."""

import re
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browsing import click, job_in_view, open_tab, row, visit
from tests.support.fleet import ask, compete, models
from tests.support.provider import Reply, accepts, after, calls, fails, prefers, runs, says, turns
from tests.support.repos import git, make_repo
from tests.support.reviews import TWICE, branch, finds, upholds


def lose_one_response(page, pattern):
    def lose(route):
        if route.request.method != "POST":
            return route.continue_()
        route.fetch()
        route.abort()
        return page.unroute(pattern)

    page.route(pattern, lose)


def test_a_double_click_answers_one_of_two_gates(page, service, fleet, client, flow):
    fleet.models.update(a=says("First.\n" * 5), b=says("Other.\n" * 5))
    gated = {"gate": True}
    job_id = client.submit("Do it.", **flow(one=("pipeline", "a", gated), two=("pipeline", "b", gated)))
    visit(page, service, job_id)
    approve = page.get_by_role("button", name="Approve")
    expect(approve).to_have_count(2)
    first = approve.first.bounding_box()
    approve.first.click(click_count=2, delay=400)
    expect(approve).to_have_count(1)
    expect(approve).to_be_enabled()
    assert {gate.key: gate.approved for gate in client.get(job_id).gates} == {"one": True, "two": None}
    assert approve.bounding_box()["y"] > first["y"] + first["height"], "it has not slid under the pointer"


def test_a_gate_that_opens_under_the_pointer_takes_no_click_at_first(page, service, fleet, client, flow):
    answer, gated = threading.Event(), {"gate": True}
    fleet.models.update(a=after(answer, says("Late.")), b=says("Early."))
    visit(
        page,
        service,
        client.submit("Go.", **flow(one=("pipeline", "a", gated), two=("pipeline", "b", gated))),
    )
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    page.evaluate("""() => new MutationObserver(() => {
      const buttons = [...document.querySelectorAll(".gate .primary")];
      if (buttons.length === 2) window.atFirst ??= buttons.map((each) => each.disabled);
    }).observe(document.body, { childList: true, subtree: true })""")
    answer.set()
    expect(page.get_by_role("button", name="Approve", disabled=False)).to_have_count(2)
    assert page.evaluate("atFirst") == [True, True]


def test_a_tasks_gate_shows_only_its_own_change(page, service, fleet, client, repo):
    fleet.models["a"] = lambda request: runs("seq 2 > b" if "Second" in request.text else "seq 900 > a")(
        request
    )
    (repo / "tasks.md").write_text("- [ ] First\n  verify: test -e a\n- [ ] Second\n  verify: test -e b\n")
    visit(page, service, client.submit_tasks(models=models("a"), params={"pilot": "copilot"}))
    click(page, "Approve")
    expect(page.locator(".diff .added")).to_have_text(["1 +1", "2 +2"])
    page.get_by_text("Its change").click()
    expect(page.get_by_role("article", name="First")).to_contain_text("+900")


def test_a_gate_beside_a_running_phase_is_listed_and_approved_under_its_work(
    page, service, fleet, client, flow
):
    answer = threading.Event()
    fleet.models.update(a=says("The plan to read."), slow=after(answer, says("Late.")))
    job_id = client.submit(
        "Gated.", **flow(plan=("pipeline", "a", {"gate": True}), side=("pipeline", "slow", {}))
    )
    page.goto(service.link)
    page.get_by_label("Status").select_option(label="needs approval")
    expect(page).to_have_url(re.compile("status=waiting"))
    expect(row(page, job_id).locator(".badge")).to_have_text("needs approval")
    page.get_by_role("link", name="Gated.").click()
    open_tab(page, "Timeline")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.get_by_role("link", name="Read and answer").click()
    expect(page.get_by_role("article", name="plan")).to_contain_text(re.compile("The plan to read.*Approve"))
    click(page, "Approve")
    expect(page.locator("#status")).to_have_text("running")
    answer.set()
    expect(page.locator("#status")).to_have_text("done")


def test_a_replay_whose_response_is_lost_is_paid_for_once(page, service, fleet, client):
    fleet.models.update(a=says("Apples."), b=fails(401, "Bad key."), arbiter=prefers("Pears"))
    job = client.wait(ask(client, "a", "b"))
    fleet.models["b"] = says("Pears.")
    visit(page, service, job.id)
    other = page.context.new_page()
    visit(other, service, job.id)
    page.get_by_role("button", name="Replay").focus()
    page.keyboard.down("Enter")
    dialog = page.locator("dialog")
    expect(dialog).to_be_visible()
    page.keyboard.down("Enter")  # It is held, and repeats.
    page.keyboard.up("Enter")
    expect(dialog.get_by_role("listitem")).to_have_text(
        re.compile(r"openai/b.* failed \(provider\).*Bad key")
    )
    expect(dialog).not_to_contain_text("main model")

    lose_one_response(page, "**/replay")
    click(page, "Start the replay")
    expect(dialog).to_contain_text("The service does not answer.")
    click(page, "Start the replay")
    expect(page.locator(".facts")).to_contain_text(f"replay of {job.id}")
    replay = job_in_view(page)
    assert service.http.get(f"/api/jobs/{job.id}/replays").json() == [replay]
    page.get_by_role("link", name=job.id).click()
    expect(page.locator(".facts")).to_contain_text(f"replayed as {replay}")
    click(other, "Replay")
    expect(other.locator("dialog")).to_contain_text(f"replayed already, as {replay}")
    page.errors.remove("Failed to load resource: net::ERR_FAILED")


def test_a_job_that_ran_out_is_replayed_with_more(page, service, fleet, client):
    def endless(request):
        return Reply(calls=[("read", {"path": "word.txt"})], output_tokens=min(2000, request.output_cap))

    fleet.models.update(a=endless, b=endless, arbiter=prefers("Pears"))
    visit(page, service, client.wait(ask(client, "a", "b", max_steps=2)).id)
    click(page, "Replay")
    expect(page.locator("dialog")).to_contain_text("ran out of steps")
    expect(page.get_by_label("in tokens")).to_have_value("1000000")

    job = client.wait(ask(client, "a", "b", budget_tokens=40_000))
    fleet.models.update(a=says("Apples."), b=says("Pears."))
    visit(page, service, job.id)
    click(page, "Replay")
    expect(page.get_by_label("in tokens")).to_have_value("80000")
    page.get_by_label("in tokens").fill("300000")
    click(page, "Start the replay")
    expect(page.locator("#budget")).to_contain_text("Budget: 300,000 tokens")
    expect(page.locator("#status")).to_have_text("done")


def test_a_whole_job_is_done_without_a_terminal(page, service, fleet, client, tmp_path):
    repo = make_repo(service.root / "shop", {"word.txt": "wrong\n", "check.sh": "grep -qx right word.txt\n"})
    fleet.models.update(a=runs("echo right > word.txt"), b=runs("echo no > word.txt"), arbiter=accepts)
    (tmp_path / "build.log").write_text("The word is wrong.\n")
    page.goto(service.link)
    open_tab(page, "New job")
    page.get_by_label("Repository").select_option(str(repo))
    page.get_by_label("What should change?").fill("Fix the word.")
    page.get_by_label("A command that").fill("sh check.sh")
    page.get_by_label("Files").set_input_files(tmp_path / "build.log")
    page.get_by_label("Members' models").fill("openai/a, nowhere/b")
    page.get_by_label("The judge's model").fill("openai/arbiter")
    page.get_by_label("Your name").fill("release team")
    click(page, "Start the job")
    expect(page.locator("form [role=alert]")).to_contain_text("nowhere")
    page.get_by_label("Members' models").fill("openai/a, openai/b")
    lose_one_response(page, "**/api/jobs")
    click(page, "Start the job")
    expect(page.locator("form [role=alert]")).to_have_text("The service does not answer.")
    click(page, "Start the job")
    expect(page.locator("#status")).to_have_text("done")
    expect(page.locator(".facts")).to_contain_text(re.compile("shop.*by release team.*attached: build.log"))
    first = job_in_view(page)
    assert len(service.http.get("/api/jobs", params={"repository": "shop"}).json()["jobs"]) == 1

    fleet.models.update(a=runs("echo Mended. > NEWS"), b=runs("echo no > word.txt"))
    page.get_by_role("link", name="Refine", exact=True).click()
    page.get_by_label("What should change in it?").fill("Add the news.")
    click(page, "Start the job")
    expect(page.locator(".facts")).to_contain_text(f"follows {first}")
    with page.expect_download() as download:
        click(page, "Download the patch")
    assert {"+right", "+Mended."} < set(Path(download.value.path()).read_text().splitlines())

    fleet.models.update(a=says("For the users."), b=says("No idea."), arbiter=prefers("users"))
    page.get_by_role("link", name="Follow up").click()
    page.get_by_label("Your next question").fill("Why the news?")
    click(page, "Start the job")
    expect(page.locator(".winner")).to_contain_text("For the users.")
    assert (repo / "word.txt").read_text() == "wrong\n"
    assert [error.split(": ")[1][:12] for error in page.errors] == ["the server r", "net::ERR_FAI"]
    page.errors.clear()


def test_a_question_and_a_review_are_started_and_the_findings_fixed(page, service, fleet, client):
    def fill_in(kind, members, repository):
        open_tab(page, "New job")
        open_tab(page, kind)
        page.get_by_label("Repository").select_option(repository)
        page.get_by_label("Members' models").fill(" ".join(models(*members)))
        page.get_by_label("The judge's model").fill("openai/arbiter")

    repo = branch(make_repo(service.root / "team" / "till", {}))
    fleet.models.update(a=says("Apples."), b=says("Pears."), arbiter=prefers("Pears"))
    page.goto(service.link)
    fill_in("Ask a question", "ab", "")
    page.get_by_label("Your question").fill("Which fruit?")
    click(page, "Start the job")
    expect(page.locator(".winner")).to_contain_text("Pears.")

    fleet.models.update(a=finds(TWICE), b=finds(), arbiter=upholds("twice"))
    git(repo, "checkout", "-q", "main")
    fill_in("Review a change", "ab", str(repo))
    page.get_by_label("Branch to review").fill("fees")
    click(page, "Start the job")
    expect(page.get_by_role("article", name="pay.sh:2")).to_contain_text("reproduced")

    fix = turns(calls("bash", command="echo 'echo 11' > pay.sh"), says("Fixed."))
    fleet.models.update(a=fix, b=fix, arbiter=accepts)
    page.get_by_role("link", name="Fix the findings").click()
    click(page, "Start the job")
    expect(page.locator(".overview")).to_contain_text("verified")
    assert "+echo 11" in client.get(job_in_view(page)).patch.text


def test_a_job_outside_the_roots_is_refused_before_anything_is_typed(page, service, fleet, client):
    fleet.models.update(a=runs("echo right > word.txt"), arbiter=accepts)
    visit(page, service, client.wait(compete(client, "a", "a")).id)
    page.get_by_role("link", name="Refine", exact=True).click()
    expect(page.locator("form [role=alert]")).to_contain_text("outside the files of this server's roots")
    assert "403" in page.errors.pop()
