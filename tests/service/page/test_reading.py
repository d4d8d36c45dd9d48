"""Large things can be read, figures are right, and a live page keeps still."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browsing import click, open_tab, row, visit
from tests.support.fleet import ask, compete, leg_on, models
from tests.support.provider import after, calls, fails, in_order, prefers, runs, says, turns
from tests.support.repos import commit
from tests.support.voting import votes

MODULES = ("cart", "orders", "prices", "stock", "größe")


def module(name, rate=1):
    return "".join(f'def {name}_{n}(total):\n    return total * {rate}  # "{n}"\n' for n in range(50))


def rewrites(rate, *more):
    """Changes 100 lines in each of five files."""
    return runs("; ".join([f"sed -i 's/\\* 1 /* {rate} /' shop/*.py", *more]))


@pytest.fixture
def shop(repo):
    files = {f"shop/{name}.py": module(name) for name in MODULES}
    commit(repo, {**files, "old.txt": "Old.\n" * 300, "naïve.md": "Kept as it is.\n" * 9})


def test_three_large_patches_are_lined_up_under_their_names(page, service, fleet, client, shop):
    fix = "echo right > word.txt"
    fleet.models.update(
        a=rewrites(2, fix, "seq 900 > uv.lock", "mv naïve.md 'café menu.md'"),
        b=rewrites(2, fix, "rm old.txt", "echo 'LIMIT = 5' >> shop/stock.py"),
        c=rewrites(3, "echo Notes. > aaa.txt"),
        arbiter=prefers("uv.lock"),
    )
    job = client.wait(compete(client, "a", "b", "c", verify="sh check.sh || { echo No word.; exit 1; }"))
    a, b, c = (leg_on(job, name).id for name in "abc")
    visit(page, service, job.id)

    def cell(path, leg):
        return page.get_by_role("group", name=f"{path} in {leg}", exact=True)

    expect(page.locator(".files").last).to_contain_text("shop/größe.py +50 −50")  # noqa: RUF001
    assert len({cell("shop/stock.py", leg).bounding_box()["y"] for leg in (a, b, c)}) == 1
    assert page.evaluate("document.documentElement.scrollHeight") < 6000
    expect(cell("shop/cart.py", b)).to_have_text(f"The same as in {a}")
    expect(cell("shop/cart.py", a).locator(".keyword").first).to_have_text("def")
    expect(cell("naïve.md", a)).to_contain_text("renamed from naïve.md to café menu.md")
    for folded in ("old.txt", "uv.lock"):
        expect(page.locator("details:not([open]) > summary", has_text=folded)).to_have_count(1)

    page.get_by_role("button", name="shop/stock.py").first.click()
    expect(cell("shop/stock.py", c)).to_be_in_viewport()
    head = page.get_by_role("article", name=c)
    expect(head).to_contain_text(re.compile("openai/c.*verify failed.*No word"))
    expect(head.get_by_role("button", name="Download")).to_be_in_viewport(ratio=1)

    page.get_by_label("Show").select_option(label=f"Differences from {a}")
    expect(cell("shop/stock.py", b).locator(".added, .removed")).to_have_text(["101 +LIMIT = 5"])
    expect(cell("shop/cart.py", b)).to_have_text(f"As in {a}")

    open_tab(page, "Timeline")
    expect(page.locator(".lane", has_text=c).locator(".badge.bad")).to_have_text(["exit 1"])


def test_long_lines_line_ends_and_stray_bytes_are_not_hidden(page, service, fleet, client):
    fleet.models.update(
        a=runs(r"printf 'caf\351' > name; printf 'wrong\r\n' > word.txt; seq -s, 30000 > long"),
        b=runs(r"printf 'caf\350' > name"),
        arbiter=prefers("long"),
    )
    visit(page, service, client.wait(compete(client, "a", "b")).id)
    expect(page.locator(".added mark")).to_have_text("<CR>")
    expect(page.get_by_text("The same as in")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("29999,30000")
    page.get_by_text("more characters").click()
    expect(page.locator("main")).to_contain_text("29999,30000")
    page.get_by_label("Show").select_option(index=1)
    expect(page.get_by_text("bytes that are not UTF-8")).to_be_visible()


def test_sixty_steps_are_numbered_marked_searchable_and_coloured(page, service, fleet, client):
    failing = r"seq 200; printf '\033[1;31mBro''ken\033[0m pipe\n'; exit 3"
    steps = [calls("read", path="word.txt", offset=1, limit=n + 1) for n in range(58)]
    steps.insert(40, calls("bash", command=failing))
    fleet.models.update(a=turns(*steps, says("Done.")), b=says("No."), arbiter=prefers("Done"))
    job = client.wait(compete(client, "a", "b", max_steps=80))
    visit(page, service, job.id)
    open_tab(page, "Transcripts")
    expect(page.locator(".step .badge.busy")).to_have_text([f"step {n}" for n in range(1, 61)])
    failed = page.locator(".step.failed")
    expect(failed.locator(".badge.bad")).to_have_text(["exit 3"])
    assert page.evaluate("window.find('Broken pipe')")
    expect(failed.locator(".ansi.red.bold")).to_have_text("Broken")
    page.evaluate("scrollTo(0, 0)")
    click(page, "41")
    expect(failed).to_be_in_viewport()


def test_an_update_keeps_what_is_unfolded_and_selected(page, service, fleet, client, shop):
    answer = threading.Event()
    fleet.models.update(a=rewrites(2), slow=after(answer, rewrites(3)), arbiter=prefers("* 2"))
    visit(page, service, compete(client, "a", "slow", verify="echo Checked."))
    open_tab(page, "Candidates")
    page.get_by_text("Verify output").click()
    cart = page.get_by_role("group", name="shop/cart.py in").first
    cart.get_by_text("Show more").click()
    page.locator("summary", has_text="shop/orders.py").click()
    cart.get_by_text("cart_49").select_text()

    answer.set()
    expect(page.locator("#status")).to_have_text("done")
    expect(page.locator(".files").last).to_contain_text("+50")
    assert page.evaluate("String(getSelection())") == "cart_49"
    expect(page.locator(".output").first).to_be_visible()
    expect(page.get_by_role("group", name="shop/orders.py in").first).to_be_hidden()


def test_a_second_round_shows_its_leg_and_the_review_that_failed(page, service, fleet, client, repo):
    blocker = {"file": "x", "line": 1, "issue": "Too terse.", "consequence": "Confusion."}
    verdicts = [{"verdict": "fail", "blockers": [blocker]}, {"verdict": "pass", "blockers": []}]
    go_on = threading.Event()
    fleet.models.update(
        a=in_order(calls("bash", command="touch x"), says("Done."), after(go_on, runs("date >> x"))),
        critic=in_order(*(says(json.dumps(each | {"notes": ""})) for each in verdicts)),
    )
    (repo / "tasks.md").write_text("- [ ] x\n  verify: test -e x\n- [ ] y\n  verify: test -e y\n  needs: x\n")
    visit(
        page, service, client.submit_tasks(models=models("a"), judge="openai/critic", params={"review": True})
    )
    task = row(page, "x/round-2/operator-1")
    expect(task.get_by_role("cell")).to_contain_text(["x", "running", "2", "round-2", "did not pass"])
    task.locator("summary").click()
    expect(task.locator(".note")).to_have_text("x:1 Too terse. Confusion.")
    go_on.set()


def test_only_contests_count_and_every_vote_is_shown(page, service, fleet, client, flow, repo):
    def fixes(word):
        return runs(f"echo {word} > word.txt")

    fleet.models.update(
        firm=votes("x"), swayed=turns(votes("y"), votes("x")), down=fails(401, "Bad key."),
        ace=fixes("right"), dud=fixes("no"), arbiter=prefers("right"),
    )  # fmt: skip
    page.goto(service.link)
    open_tab(page, "Models")
    expect(page.locator("main")).to_contain_text("in which members competed")
    phases = flow(
        plan=("magi", "firm swayed down", {}),
        build=("compete", "ace dud", {"needs": "plan"}),
        tell=("fanout", "firm swayed", {"needs": "build"}),
    )
    job = client.wait(client.submit("Fix.", verify="sh check.sh", judge="openai/arbiter", **phases))
    (repo / "tasks.md").write_text("- [ ] Fix\n  verify: sh check.sh\n  strategy: compete\n")
    client.wait(client.submit_tasks(models=models("ace", "dud"), judge="openai/arbiter"))
    expect(row(page, "openai/ace").get_by_role("cell")).to_contain_text(["ace", "100% 2/2", "100% 2/2"])
    expect(row(page, "openai/dud").get_by_role("cell")).to_contain_text(["dud", "0% 0/2", "0% 0/2"])
    expect(row(page, "openai/firm")).to_have_count(0)

    visit(page, service, job.id)
    open_tab(page, "Votes")
    expect(row(page, "openai/swayed")).to_contain_text("Changed its vote, from y")
    expect(row(page, "no vote")).to_contain_text(re.compile("openai/down.*Bad key"))
    expect(page.get_by_role("heading", name="The judges of phase build")).to_be_visible()


def test_a_pasted_link_signs_in_every_tab_and_an_outage_clears(page, service, fleet, client):
    fleet.models.update(a=says("Apples."), b=says("Pears."), arbiter=prefers("Pears"))
    job = client.wait(ask(client, "a", "b"))
    page.goto(service.url)
    page.get_by_label("Token").fill(service.link)
    page.keyboard.press("Enter")
    expect(row(page, job.id)).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_have_text("The service does not answer. Trying again.")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_empty()
    assert all("ERR_INTERNET_DISCONNECTED" in error for error in page.errors)
    page.errors.clear()

    other = page.context.new_page()
    other.goto(f"{service.url}/#/jobs/{job.id}")
    expect(other.locator(".winner")).to_contain_text("Pears.")
    click(other, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
