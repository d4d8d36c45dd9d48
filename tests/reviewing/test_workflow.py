"""The workflow in the manual, run as a runner would."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.fleet import COUNCIL, KEY
from tests.support.repos import git, make_repo, write
from tests.support.reviews import TWICE, branch, finds, upholds
from workers.shell.sandbox import why_no_sandbox

PAGE = (Path(__file__).parents[2] / "docs/how-to/review-in-ci.md").read_text()
[JOB] = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["jobs"].values()


@pytest.mark.skipif(bool(why_no_sandbox()) and os.environ.get("CI") != "true", reason="needs bubblewrap")
def test_a_strangers_pull_request_is_reviewed_and_reported(fleet, tmp_path, council_home):
    ours = 'members = ["openai/a"]\njudge = "openai/arbiter"\n'
    origin = branch(make_repo(tmp_path / "origin"), {"council.toml": ours}, {"council.toml": "judge = 'x/y'"})
    head = git(origin, "rev-parse", "HEAD").strip()
    git(origin, "update-ref", "refs/pull/7/head", head)
    git(origin, "checkout", "-q", "main")
    git(origin, "branch", "-D", "fees")
    git(tmp_path, "clone", "-q", "--no-local", origin, checkout := tmp_path / "checkout")
    prices = "".join(
        f'[models."openai/{name}"]\nprice = {{input = 1, output = 5}}\n' for name in ("a", "arbiter")
    )
    write(council_home, {"council.toml": prices})
    write(
        tmp_path, {"bin/gh": '#!/bin/sh\n[ "$1 $2 $3" = "pr comment 7" ] && cp "$5" "$RUNNER_TEMP/posted"\n'}
    )
    (tmp_path / "bin/gh").chmod(0o755)
    fleet.models.update(a=finds(TWICE | {"issue": "Added twice.\n::error::forged"}), arbiter=upholds("twice"))

    values = {
        "github.event.pull_request.number": "7",
        "github.event.pull_request.base.ref": "main",
        "github.event.pull_request.head.sha": head,
        "github.token": "made-up",
        "secrets.OPENAI_API_KEY": KEY,
        "secrets.ANTHROPIC_API_KEY": "",
    }
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(COUNCIL).parent), os.environ["PATH"]])
    runner = {"PATH": path, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": tmp_path / "output"}
    ran = {}
    for step in (each for each in JOB["steps"] if "run" in each and each["name"] != "Install"):
        own = {
            name: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], value)
            for name, value in (JOB["env"] | step["env"]).items()
        }
        ran[step["name"]] = subprocess.run(
            ["bash", "-e", "-c", step["run"]],
            cwd=checkout,
            env=fleet.environment(**runner | own),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if "id" in step:
            name, value = (tmp_path / "output").read_text().strip().split("=")
            values[f"steps.{step['id']}.outputs.{name}"] = value

    assert [each.returncode for each in ran.values()] == [0, 5, 0], ran
    assert re.fullmatch(r"::stop-commands::(\w{32})\n.*forged.*\n::\1::\n", ran["Review"].stdout, re.DOTALL)
    assert "#### Blocker: pay.sh:2" in (tmp_path / "posted").read_text()
    assert len(json.loads((tmp_path / "review.sarif").read_text())["runs"][0]["results"]) == 1
    assert git(checkout, "status", "--porcelain", "--branch") == "## main...origin/main\n"
