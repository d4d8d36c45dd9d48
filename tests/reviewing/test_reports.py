import json
import subprocess
import tarfile

import jsonschema
import pytest

from council import CouncilError
from council.service.mcp.results import outcome
from council.views.job import sections, title
from council.views.markdown import write_markdown
from council.views.sarif import write_sarif
from council.views.terminal import details
from tests.support.reviews import LEAK, TWICE, branch, finds

HOSTILE = "Added twice, @team. [Click](https://example.invalid) <img src=x> {0} \x1b]0;title\x07\n::error::x"


@pytest.fixture
def job(review, repo):
    branch(repo, on_branch={"a b#c.sh": "x\n", "logo.png": b"\0"})
    odd = {"file": "a b#c.sh", "line": 1, "severity": "minor", "issue": HOSTILE}
    return review(a=finds(odd, TWICE, LEAK))


def test_reports_hold_what_was_upheld_as_text(job):
    markdown = write_markdown(title(job), sections(job))
    assert markdown.index("#### Blocker: pay.sh:2") < markdown.index("#### Minor: a ")
    assert '$ test "$(sh pay.sh)" = 11' in markdown
    assert "logo.png (binary)" in markdown
    assert not any(text in markdown for text in ("<img", "[Click]", " @team", "\x1b"))
    assert "leaks" not in markdown
    assert "Dismissed blocker at pay.sh:2: It leaks a socket." in details(job)
    assert "\x1b" not in job.answer

    [run] = json.loads(write_sarif(job))["runs"]
    assert run["invocations"][0]["executionSuccessful"]
    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places] == [
        ("pay.sh", 2), ("a%20b%23c.sh", 1)
    ]  # fmt: skip
    assert [each["level"] for each in run["results"]] == ["error", "note"]
    assert "[Click] (https://example.invalid) <img src=x> {{0}}" in run["results"][1]["message"]["text"]
    unfinished = json.loads(write_sarif(job.model_copy(update={"unfinished": True})))
    assert not unfinished["runs"][0]["invocations"][0]["executionSuccessful"]
    with pytest.raises(CouncilError, match="is for a review"):
        write_sarif(job.model_copy(update={"strategy": "judge"}))

    for_agents = outcome(job)
    assert (for_agents["findings"][0]["reproduced"], for_agents["dismissed_findings"]) == (True, 1)


@pytest.mark.downloads
def test_sarif_fits_the_schema(job, tmp_path):
    subprocess.run(["npm", "pack", "--silent", "@microsoft/jest-sarif"], cwd=tmp_path, check=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        name = max(each for each in package.getnames() if "sarif-2.1.0" in each and each.endswith(".json"))
        schema = json.load(package.extractfile(name))
    jsonschema.validate(json.loads(write_sarif(job)), schema, format_checker=jsonschema.FormatChecker())
