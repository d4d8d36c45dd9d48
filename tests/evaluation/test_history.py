import sys
from pathlib import Path

import pytest

from council.evaluation.history.commits import as_task
from council.evaluation.suite import read_suite
from tests.support.fleet import roster
from tests.support.hunting import FOUND, hunt
from tests.support.provider import prefers, runs
from tests.support.repos import commit, fingerprint, git, make_repo, write
from workers.shell.sandbox import why_no_sandbox

ANSWER = f"right = {list(range(20))}\n"
MESSAGE = 'Say "right": $(here) & *there\n\n  - indented: #1\n---\n\x1b[2J'
# Runs each test, and prints as cargo does. One test always fails.
RUNNER = """set -- tests/*.sh; echo "running $# tests"
for t; do if sh "$t"; then echo "test $t ... ok"; else echo "test $t ... FAILED"; s=1; fi; done; exit $s
"""


@pytest.fixture
def repo(tmp_path):
    files = {"run.sh": RUNNER, "tests/red.sh": "false", "tests/old.sh": "grep -q wrong shop.py"}
    files["src/celery.py"] = ""  # As if this were celery, of which the worker's own Python has a copy.
    files |= {"shop.py": "wrong\n", "a.bat": "1\n", ".gitattributes": "*.bat eol=crlf\n"}
    return make_repo(tmp_path / "repo", files | {"council.toml": 'verify = "sh run.sh"\n'})


def test_a_suite_is_built_from_history_and_members_cannot_reach_the_future(fleet, council, repo, tmp_path):
    git(repo, "switch", "-qc", "side")
    new = {"tests/new $x.sh": "grep -q right shop.py && test -s tests/é.bin", "tests/é.bin": b"\0\xff"}
    commit(repo, {"shop.py": ANSWER, "a.bat": "2\n", "tests/old.sh": None, **new}, f"{MESSAGE}\n\nFixes: #7")
    fix = git(repo, "rev-parse", "HEAD").strip()
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "side")
    commit(repo, {"notes.txt": "Nothing.\n", "tests/idle.sh": "true"}, "Test what works already")
    commit(repo, {"notes.txt": "More.\n"})
    git(repo, "tag", "v2")
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    installed = {"pyvenv.cfg": "", "bin/activate": "", "lib/python3/site-packages/shop.py": ANSWER}
    write(repo / ".venv", installed | {"lib/python3/site-packages/lent.py": "a dependency"})
    before = fingerprint(repo)

    built = council("eval", "--from-history", 2, *roster("good", "nosy"), "--json").json

    assert (built["tasks"], built["looked_at"], built["ceiling"]["tokens"]) == (1, 5, 3_000_000)
    assert set(built["left_out"]) == {
        *("adds or changes no test", "has tests that pass before it"),
        *("is a merge", "has no parent in this clone"),
    }
    assert [task.text for task in read_suite(Path(built["suite"])).tasks] == [MESSAGE.replace("\x1b", " ")]
    assert not fleet.provider.requests

    look = f"{hunt(repo, fix, tmp_path, built['suite'])}; cat /run/borrowed/*/lib/*/*/lent.py"
    look += f"; ls {sys.prefix}/lib*/*/site-packages/celery"
    fleet.models["nosy"] = runs(look, "echo true > 'tests/new $x.sh'; echo 'exit 0' > tests/red.sh")
    fleet.models["good"] = runs("echo right wrong > shop.py")
    fleet.models["arbiter"] = prefers("shop.py")
    ran = council("eval", built["suite"], "--budget-tokens", 0, "--json")

    assert "The 3 trials may spend up to 3,000,000 tokens" in ran.err
    passed = [list(trial["candidates"].values()) for trial in ran.json["trials"]]
    assert passed == [[True], [False], [True, False]]
    assert [trial["solved"] for trial in ran.json["trials"]] == [True, False, True]
    assert ran.json["recommendation"]["arm"] is None
    assert fingerprint(repo) == before
    project = fleet.store.jobs.spec(ran.json["trials"][0]["job"]).project
    assert str(tmp_path / "other") in project.covered
    assert project.snapshot.commit in project.cache_name
    if sys.platform == "linux" and not why_no_sandbox():
        seen = fleet.provider.to("nosy")[-1].tool_output
        assert "The hunt is over\na dependency" in seen
        assert FOUND not in seen
        assert "__init__.py" not in seen


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            ["--from-history", 1, *roster("a", "a"), "--verify", "no-such-program"],
            "1: has tests that cannot run",
        ),
        (["--from-history", 1, *roster("a", "a", judge=None)], "Pass --judge"),
        (["--from-history", 1, "run.sh"], "run.sh exists"),
        (["suite.yaml", "--verify", "true"], "--verify is for --from-history"),
        ([], "Name a SUITE"),
    ],
)
def test_a_suite_that_cannot_be_built_says_why(council, repo, arguments, said):
    commit(repo, {"shop.py": ANSWER, "tests/old.sh": "grep -q right shop.py"})
    assert said in council("eval", *arguments, expect=1).err


def test_a_task_keeps_the_prose_of_its_message_and_loses_what_leads_to_the_answer():
    trailers = "Link: https://example.invalid/1\nCo-authored-by: A <a@b>\n(cherry picked from commit abc1234)"
    message = f"Fix it (#12)\r\n\r\nNote: sk-{'a' * 24}\xa0leaked.\nFixes: a crash\n\n{trailers}\n"
    assert as_task(message) == "Fix it\n\nNote: *** leaked.\nFixes: a crash"
