import json
import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsing import open_tab, press, visit
from tests.support.fleet import ask, compete, leg_on, models
from tests.support.provider import after, fails, prefers, runs, says
from tests.support.reviews import LEAK, TWICE, branch, finds, upholds
from tests.support.service import Service
from tests.support.specs import job_spec
from tests.support.voting import votes

MARKUP = "<img src=x onerror=document.title=1><script>document.title=2</script><b>bold</b>"


def shows_markup_as_text(page, selector):
    expect(page.locator(selector).first).to_contain_text(MARKUP)
    assert page.locator("main :is(img, script, b), [style]").count() == 0


def test_a_contest_is_compared_unmasked_and_downloaded_and_its_markup_stays_text(
    page, service, fleet, client
):
    fix = "echo right > word.txt; mkdir tests; echo true > tests/test_word.sh"
    fleet.models.update(
        liked=runs(f"{fix}; printf '{MARKUP}\\n\\342\\200\\256\\n' > '<b>.txt'", then=MARKUP),
        plain=runs(f"{fix}; seq 700 > z.txt"),
        wrong=runs("echo still wrong > word.txt"),
        arbiter=prefers("onerror"),
    )
    options = {"models": models("plain", "wrong", "liked"), "judge": "openai/arbiter"}
    job = client.wait(client.submit(MARKUP, verify=f"echo '{MARKUP}'; sh check.sh", **options))
    liked, plain, wrong = (leg_on(job, name) for name in ("liked", "plain", "wrong"))
    page.goto(service.link)
    shows_markup_as_text(page, ".jobs a")
    assert service.token not in page.url
    press(page, MARKUP)

    cards = page.locator(".heads article")
    expect(cards.locator("h3")).to_have_text(models("liked", "plain", "wrong"))
    assert len({card.bounding_box()["y"] for card in cards.all()}) == 1
    shows_markup_as_text(page, ".diff")
    expect(page.get_by_role("group", name=f"<b>.txt in {liked.id}")).to_contain_text("<U+202E>")
    expect(page.get_by_role("group", name=f"word.txt in {wrong.id}").locator(".added mark")).to_have_text(
        "still "
    )
    expect(cards.last.locator(".badge")).to_have_text(["verify failed"])
    page.get_by_text("Verify output: exit 1").click()
    shows_markup_as_text(page, ".output")
    for left in (671, 171):
        page.get_by_text(f"Show more of the {left} lines left").click()
    expect(page.get_by_role("group", name=f"z.txt in {plain.id}")).to_contain_text("700 +700")
    expect(page.locator(".matrix tbody tr").first).to_contain_text("passed")
    for button, leg in (("Download the patch", liked), ("Download", wrong)):
        with page.expect_download() as download:
            page.get_by_role("button", name=button, exact=True).last.click()
        assert Path(download.value.path()).read_bytes() == leg.answer.encode()

    press(page, "Ballots")
    expect(page.locator(".ballot")).to_have_count(2)
    sent = {request.said_by("user")[0]: request.ballot for request in fleet.provider.to("arbiter")}
    assert set(page.locator(".ballot").all_text_contents()) == set(sent)
    for reading in page.locator(".ballots article").all():
        expect(reading).not_to_contain_text(liked.id)
        reading.get_by_text("Unmask").click()
        ballot = sent[reading.locator(".ballot").text_content()]
        authors = [liked if "z.txt" not in text else plain for _, text in ballot]
        expect(reading.locator("li")).to_contain_text([leg.id for leg in authors])

    press(page, "Transcripts")
    page.get_by_role("link", name="openai/liked").click()
    shows_markup_as_text(page, ".steps .prose")

    client.apply(job.id)
    page.set_viewport_size({"width": 360, "height": 700})
    for title, shown in {
        "Candidates": "Cross-testing",
        "Timeline": "coordinator",
        "Votes": "Scripted choice.",
        "Fleet": "of 32 slots busy",
        "Models": "openai/liked",
    }.items():
        open_tab(page, title)
        expect(page.locator("main")).to_contain_text(shown)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, title
    expect(page.locator("main")).to_contain_text(
        re.compile("You kept its pick.*Wrote the patch that you kept")
    )
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_live_job_is_followed_cancelled_and_replayed_by_keyboard(page, service, fleet, client):
    fail, answer = threading.Event(), threading.Event()
    fleet.models.update(
        broken=after(fail, fails(401)),
        slow=after(answer, says("Slow.")),
        main=says("Rescued."),
        arbiter=prefers("Rescued"),
    )
    job_id = ask(client, "broken", "slow", main="openai/main")
    visit(page, service, job_id)
    expect(page.locator(".lane .badge")).to_have_text(["running", "running"])
    expect(page.locator("#budget")).to_contain_text("0 spent")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 2)
    budget = service.http.get(f"/api/jobs/{job_id}/budget").json()
    assert budget["reserved"] > 0 < budget["held"]
    expect(page.locator("#budget")).to_contain_text(
        f"{budget['reserved']:,} reserved{budget['held']:,} held back"
    )

    page.get_by_role("button", name="Cancel job").focus()
    fail.set()
    expect(page.locator(".timeline")).to_contain_text("recovered on openai/main")
    expect(page.locator(".lane .badge.good")).to_have_count(1)
    expect(page.get_by_role("button", name="Cancel job")).to_be_focused()
    page.keyboard.press("Enter")
    press(page, "Stop it")
    expect(page.locator("#status")).to_have_text("cancelled")
    expect(page.locator("dialog")).to_have_count(0)
    answer.set()

    press(page, "Replay")
    expect(page.get_by_label("Model for those legs")).to_be_focused()
    page.keyboard.type("openai/main")
    press(page, "Start the replay")
    expect(page.locator(".facts")).to_contain_text(f"replay of {job_id}")
    expect(page.locator("#status")).to_have_text("done")


def test_a_gate_shows_the_vote_and_its_dissent_and_is_approved(page, service, fleet, client, flow):
    fleet.models.update(a=votes("x"), b=votes("x"), c=votes(MARKUP), builder=says("Built."))
    voting = ("magi", "a b c", {"gate": True, "params": {"reflect": False}})
    job = client.wait(
        client.submit("Do it.", **flow(plan=voting, build=("pipeline", "builder", {"needs": "plan"})))
    )
    visit(page, service, job.id)
    expect(page.locator("article .badge")).to_have_text(["needs approval", "pending"])
    expect(page.locator("article").first).to_contain_text("I choose x.")
    open_tab(page, "Votes")
    shows_markup_as_text(page, "tr:has-text('dissents')")
    press(page, "Read and answer")
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("done")
    assert client.get(job.id).answer == "Built."


def test_a_task_is_read_approved_and_downloaded(page, service, fleet, client, repo):
    fleet.models["a"] = runs("seq 3 > made")
    (repo / "tasks.md").write_text(f"- [x] Old\n  verify: true\n- [ ] {MARKUP}\n  verify: test -e made\n")
    job = client.wait(client.submit_tasks(models=models("a"), params={"pilot": "copilot"}))
    visit(page, service, job.id)
    expect(page.locator(".diff .added")).to_have_text(["1 +1", "2 +2", "3 +3"])
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("done")
    expect(page.locator("td > .badge")).to_have_text(["skipped", "done"])
    shows_markup_as_text(page, "tbody")
    with page.expect_download() as download:
        press(page, "Download the patch")
    assert Path(download.value.path()).read_text() == client.get(job.id).patch.text


def test_a_missing_or_wrong_token_is_asked_for_and_a_refusal_is_explained(page, service, fleet, client):
    fleet.models.update(a=fails(401), b=fails(401))
    job = client.wait(compete(client, "a", "b"))
    page.goto(service.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_contain_text("token")
    page.get_by_label("Token").fill(f" {service.token} ")
    page.keyboard.press("Enter")
    page.locator(f"a[href$='{job.id}']").click()
    page.reload()
    page.get_by_role("button", name="Replay").click()
    page.get_by_label("Model for those legs").fill("no such model")
    press(page, "Start the replay")
    expect(page.locator("dialog")).to_contain_text("no such model")
    assert [error.split("status of ")[1][:3] for error in page.errors] == ["401", "400"]
    page.errors.clear()


@pytest.mark.slow
def test_ten_thousand_jobs_are_paged_and_a_broken_stream_resumes(page, own_fleet, tmp_path):
    spec = job_spec()
    for number in range(10_000):
        own_fleet.store.jobs.submit(spec.model_copy(update={"id": f"j{number:05}", "task": f"Task {number}"}))
    kinds = [("started", "one"), ("lost", "one"), ("started", "two"), ("finished", "two")]
    events = [
        {"id": f"{1000 + n}-0", "kind": kind, "leg": "a", "worker": worker}
        for n, (kind, worker) in enumerate(kinds)
    ]

    def two_events_a_connection(route):
        ids = [None, *(event["id"] for event in events)]
        rest = events[ids.index(route.request.headers.get("last-event-id")) :]
        route.fulfill(body="".join(f"data: {json.dumps(event)}\n\n" for event in rest[:2]))

    with Service(own_fleet.environment(), tmp_path) as service:
        page.goto(service.link)
        tasks = page.locator(".jobs td a")
        expect(tasks).to_have_text([f"Task {number}" for number in range(9999, 9949, -1)])
        press(page, "Older →")
        expect(tasks).to_have_text([f"Task {number}" for number in range(9949, 9899, -1)])
        page.route("**/events", two_events_a_connection)
        visit(page, service, "j00000")
        expect(page.locator(".lane").last).to_contain_text("one → twotaken over: lost one")
        expect(page.get_by_text("Events (4)")).to_be_visible()
        page.close()


def test_findings_stand_under_their_lines_and_the_dismissed_are_folded(page, service, fleet, client, repo):
    branch(repo, on_branch={"pay.sh": f"# {MARKUP}\necho 12\n# end\n", "logo.png": b"\0"})
    fleet.models.update(a=finds(TWICE | {"issue": f"Added twice. {MARKUP}"}, LEAK), arbiter=upholds("twice"))
    visit(
        page, service, client.wait(client.review(models=models("a"), judge="openai/arbiter"), timeout=60).id
    )
    card = page.get_by_role("article", name="pay.sh:2")
    expect(card).to_contain_text(re.compile(r"blocker.*reproduced.*echo 12.*Added twice.*# end", re.DOTALL))
    shows_markup_as_text(page, ".finding .diff")
    shows_markup_as_text(page, ".finding .remark")
    expect(page.get_by_role("row", name="logo.png binary")).to_be_visible()
    expect(page.get_by_text("It leaks a socket.")).to_have_count(0)
    page.get_by_text("1 dismissed finding").click()
    expect(page.get_by_text("It leaks a socket.")).to_be_visible()
    open_tab(page, "Ballots")
    page.get_by_text("Unmask").first.click()
    expect(page.get_by_role("listitem").filter(has_text="upheld")).to_contain_text("Added twice.")
