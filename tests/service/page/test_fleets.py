"""The page on a Redis of its own: many jobs, lost workers, and a server in another shell."""

import os
import re
import shutil
import subprocess
import sys
import threading

from playwright.sync_api import expect

from council import Client
from council.records.job import Outcome
from tests.support.browsing import click, open_tab, row, visit
from tests.support.fleet import KEY, ask, kill_embedded_workers, roster, run_council
from tests.support.provider import Provider, accepts, after, fails, prefers, runs, says
from tests.support.redis_server import redis_program
from tests.support.service import Service
from tests.support.specs import job_spec


def test_jobs_are_found_and_priced_and_a_lost_worker_is_seen(page, own_fleet, repo, tmp_path):
    fleet, never = own_fleet, threading.Event()
    for number in range(120):
        task, person = (f"Mend parser {number}", "ci") if number % 40 else (f"Größe {number}", "nightly")
        fleet.store.jobs.submit(spec := job_spec(task=task, submitted_by=person))
        fleet.store.jobs.end(spec.id, Outcome.late())
    worker = fleet.start_worker()
    fleet.models.update(
        {"gpt-4o": says("Pears."), "arbiter": prefers("Pears"), "slow": after(never, says("."))}
    )
    with Client(fleet.redis.url, cwd=repo) as client, Service(fleet.environment(), tmp_path) as service:
        job = client.wait(ask(client, "gpt-4o", "gpt-4o", judge="gpt-4o", repo=repo))
        page.goto(service.link)
        expect(row(page, job.id)).to_contain_text(re.compile(rf"repo.*{job.tokens:,}\$0\.0"))
        page.get_by_role("link", name="Mend parser 75").click()
        expect(page.locator("h1")).to_have_text("Mend parser 75")
        page.go_back()
        expect(page.get_by_role("link", name="Mend parser 75")).to_be_in_viewport()

        tasks = page.locator(".jobs td:first-child")
        for label, text, found in [
            ("Words, or a job id", "parser 119 MEND", ["Mend parser 119"]),
            ("Person", "nightly", ["Größe 80", "Größe 40", "Größe 0"]),
            ("Repository", "repo", ["Pick."]),
        ]:
            page.goto(f"{service.url}/#/jobs")
            expect(tasks).to_have_count(50)
            page.get_by_label(label).fill(text)
            page.keyboard.press("Enter")
            expect(tasks).to_have_text(found)
            expect(page.get_by_label(label)).to_be_focused()
        listed = fleet.council("jobs", "--search", "GRÖSSE", "--json", cwd=repo).json
        assert [each["task"] for each in listed] == ["Größe 80", "Größe 40", "Größe 0"]

        open_tab(page, "Spending")
        for name in (re.compile(r"\d{4}-\d\d-\d\d"), "openai/gpt-4o", str(repo)):
            expect(row(page, name)).to_contain_text(f"{job.tokens:,}$")

        visit(page, service, ask(client, "slow", "slow"))
        expect(page.locator("#status")).to_have_text("running")
        fleet.kill(worker)
        expect(page.get_by_role("status")).to_contain_text("No worker is running")
        expect(page.locator("#status")).to_have_text("stalled")
        ask(client, "slow", "slow")
        open_tab(page, "Fleet")
        expect(row(page, worker.id)).to_contain_text("lost")
        expect(row(page, "Longest wait")).to_be_visible()
        page.close()
    never.set()


def test_a_server_in_a_plain_shell_keeps_a_jobs_tools_and_says_when_it_lacks_its_keys(page, repo, tmp_path):
    tools = tmp_path / "elsewhere"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools], check=True)
    shutil.copy(shutil.which("grep"), tools / "bin" / "checker")
    (repo / "tasks.md").write_text("- [ ] Fix\n  verify: sh check.sh\n")
    with Provider() as provider:
        provider.models.update(a=fails(401), b=runs("echo no > word.txt"), arbiter=accepts)
        plain = {
            "PATH": f"{redis_program().parent}{os.pathsep}{os.defpath}",
            "COUNCIL_HOME": str(tmp_path / "home"),
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": KEY,
        }
        active = plain | {"PATH": f"{tools}/bin{os.pathsep}{plain['PATH']}", "VIRTUAL_ENV": str(tools)}
        options = [*roster("a", "b"), "--verify", "checker -x right word.txt", "--json"]
        try:
            job = run_council("compete", "Fix.", *options, cwd=repo, env=active, expect=4).json
            provider.models["a"] = runs("echo right > word.txt")
            with Service(plain, tmp_path) as service:
                visit(page, service, job["id"])
                click(page, "Replay")
                click(page, "Start the replay")
                expect(page.locator(".facts")).to_contain_text("replay of")
                expect(page.locator(".heads .winner")).to_contain_text(re.compile("openai/a.*verify passed"))

                other = plain | {"OPENAI_API_KEY": f"{KEY}-other"}
                options = ["-m", "openai/a", "--pilot", "copilot", "--json"]
                job = run_council("tasks", *options, cwd=repo, env=other, expect=2).json
                kill_embedded_workers(tmp_path / "home")
                visit(page, service, job["id"])
                click(page, "Approve")
                expect(page.get_by_role("status")).to_contain_text(f"Run `council wait {job['id']}`")
                page.close()
        finally:
            shutil.rmtree(tmp_path / "home", ignore_errors=True)
