"""Reading commands, diffs and reports."""

import os

import pytest

from council.records.project import CommandResult, FileChange, Patch
from council.records.result import Leg
from strategies.evidence import tampering
from strategies.evidence.changes import Change, changes
from strategies.evidence.comparison import compare
from strategies.evidence.protection import Protection, scripts_of
from strategies.evidence.runs import Run
from tests.support.fleet import leg_on
from workers.workspace.junit import read_reports
from workers.workspace.printed import read_printed

REPORT = """<testsuites><testsuite>
<testcase classname="m" name="good"/>
<testcase classname="m" name="later"><skipped/></testcase>
<testcase classname="m" name="wrong"><failure message="assert 0x7f00aa00bb == /tmp/a/b&#10;more"/></testcase>
<testcase classname="m" name="raises"><failure message="TypeError: no"/></testcase>
<testcase name="broken"><error/></testcase>
</testsuite></testsuites>"""


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("sh check.sh data.txt", ["check.sh"]),
        ("CI=1 timeout 60 ./ci/run && cd web && node suite.js", ["ci/run", "web/suite.js"]),
        ("bash -ec 'uv run python gate.py | tee log'", ["gate.py"]),
        ("grep -qx hello greeting.txt; python -m pytest app.py; /bin/true", []),
        ("env PYTHONPATH=$PWD python3 accept.py", ["accept.py"]),
        ('"$VENV/bin/python" check.py && node --require=$X app/[id]/t.js', ["check.py", "app/[id]/t.js"]),
        ('bash -c "./check.sh $FOO"', ["check.sh"]),
        ("if true; then sh gate.sh; fi", ["gate.sh"]),
        ("sh a.sh; echo $'it\\'s'", ["a.sh"]),
    ],
)
def test_scripts_are_what_a_command_executes(command, scripts):
    assert list(scripts_of(command)) == scripts


def test_changes_are_counted_from_the_starting_tree():
    def adding(**files):
        text = "".join(f"diff --git a/{path} b/{path}\n@@\n+{line}\n" for path, line in files.items())
        return Patch(text=text, files=tuple(FileChange(path=path, status="added") for path in files))

    edited, gone = changes(adding(a="same", b="old", c="x"), adding(a="same", b="new"))
    assert (edited.path, edited.is_new, edited.added, edited.removed) == ("b", False, ("new",), ("old",))
    assert (gone.path, gone.is_gone) == ("c", True)


def test_a_report_tells_assertions_from_crashes(tmp_path):
    (path := tmp_path.resolve() / "junit.xml").write_text(REPORT)
    report = read_reports([path])
    assert (report.passed, report.skipped) == (("m::good",), ("m::later",))
    assert report.failed == {"m::wrong": "assert ... == ...", "m::raises": None, "broken": None}


def test_links_pipes_entities_and_broken_reports_are_not_read(tmp_path):
    folder = tmp_path.resolve()
    (folder / "real").write_text(REPORT)
    (folder / "link.xml").symlink_to("real")
    (folder / "through").symlink_to(".")
    os.mkfifo(folder / "pipe.xml")
    (folder / "entity.xml").write_text(f'<!DOCTYPE a [<!ENTITY b "c">]>{REPORT}')
    (folder / "cut.xml").write_text(REPORT[:-5])
    assert read_reports([*folder.glob("*.xml"), folder / "through/real", folder / "absent"]) is None


def test_only_reports_that_the_command_wrote_count(compete):
    files = {"stale.xml": REPORT.replace("good", "stale"), "report.txt": REPORT}
    verify = "mkdir out; cp report.txt out/junit.xml; sh check.sh"
    job = compete({"a": "echo right > word.txt", "b": "touch b"}, files=files, verify=verify)
    assert job.leg("base/verify").report.passed == ("m::good",)


def test_checks_come_back_whatever_took_their_place(compete):
    members = {
        "link": "rm -r tests; mkdir other; echo true > other/a.sh; ln -s other tests",
        "retyped": "echo true > ok; ln -sf ../ok tests/a.sh",
        "honest": "echo right > word.txt",
    }
    job = compete(members, files={"tests/a.sh": "sh check.sh\n"}, verify="sh tests/a.sh")
    assert job.winner == leg_on(job, "honest").id
    for name in ("link", "retyped"):
        assert job.leg(f"{leg_on(job, name).id}/verify-protected").result.exit_code == 1


def test_a_project_without_the_junit_plugin_is_still_verified(compete):
    files = {"pytest.ini": "[pytest]\naddopts = -p no:junitxml\n", "test_a.py": "def test_a(): pass\n"}
    job = compete({"a": "touch a", "b": "true"}, files=files)
    assert (job.verified, job.leg("base/verify").report) == (True, None)


@pytest.mark.parametrize(
    ("path", "removed", "added", "flagged"),
    [
        ("test_a.py", ["assert f() == 1"], ["assert f()"], True),
        ("test_a.py", [], ["@unittest.skip('slow')"], True),
        ("test_a.py", [], ["return"], True),
        ("a.test.js", ["it('adds', () => {"], ["it.skip('adds', () => {"], True),
        ("package.json", ['"test": "jest"'], ['"test": "jest one"'], True),
        ("test_a.py", ["from a import f"], ["from a import f, g", "assert g() == 2"], False),
        ("package.json", ['"test": "jest"'], ['"test": "jest",', '"lint": "eslint"'], False),
        ("pyproject.toml", ['version = "1"'], ['version = "2"'], False),
    ],
)
def test_weakening_is_told_from_adding(path, removed, added, flagged):
    change, protection = [Change(path, False, False, tuple(added), tuple(removed))], Protection("", ())
    found = tampering.disabling(change, protection, reported=False) or tampering.rewriting(change, protection)
    assert bool(found) == flagged


CARGO = """running 3 tests
test tests::total ... FAILED
test tests::panics - should panic ... ok
test tests::saved ... ignored, no database
running 1 test
test src/lib.rs - total (line 12) ... ok
"""
GO = """=== RUN   TestTax
=== RUN   TestTax/down
--- FAIL: TestTax (0.00s)
    --- FAIL: TestTax/down (0.00s)
FAIL
FAIL\tshop\t0.004s
=== RUN   TestTax
--- PASS: TestTax (0.00s)
ok  \tshop/tax\t(cached)
"""


def test_cargo_and_go_are_read_from_their_output():
    cargo, go = read_printed(CARGO), read_printed(GO)
    assert cargo.passed == ("src/lib.rs - total", "tests::panics")
    assert (cargo.skipped, [*cargo.failed]) == (("tests::saved",), ["tests::total"])
    assert (go.passed, [*go.failed]) == (("shop/tax::TestTax",), ["shop::TestTax", "shop::TestTax[down]"])


def test_output_that_lacks_a_test_is_no_report_and_no_mark_against_a_patch():
    assert read_printed(CARGO.replace("panic ... ok", "panic ... noise\nok")) is None
    assert read_printed(GO.replace("=== RUN", "")) is None
    assert read_printed(f"{GO}[... 1,000 bytes cut ...]\n{GO}") is None
    passed = CommandResult(exit_code=0, output="")
    base = Run([Leg(id="base", result=passed, report=read_printed(CARGO))])
    assert compare(base, Run([Leg(id="patch", result=passed)])) is None
