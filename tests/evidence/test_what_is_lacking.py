"""What a job says of the difference between a worktree and the checkout."""

import pytest

from council.errors import ExitCode
from council.records.project import Project, Snapshot
from council.repo.ignored import find_left_out
from tests.evidence.conftest import PYTEST
from tests.support.repos import commit, write
from workers.coordinator.missing import died_without_dotenv, missing_files, missing_service
from workers.coordinator.skips import Skips, find_skips

FIX = "echo right > word.txt"
SUITE = """import pytest
@pytest.mark.skip(reason="no database")
@pytest.mark.parametrize("n", range(3))
def test_total(n): pass
@pytest.mark.xfail(reason="known")
def test_known(): assert False
"""
PROJECT = Project(
    snapshot=Snapshot(commit="", packs=()), checkout="", ignored=(".env", "dist/", "shop/local_settings.py")
)


def test_skips_are_told_once_though_the_base_never_got_to_them(compete):
    files = {
        "test_shop.py": SUITE,
        "test_cache.py": "import pytest\npytest.skip('no cache', allow_module_level=True)",
    }
    job = compete({"a": FIX, "b": f"{FIX}; touch b"}, files=files, verify=f"sh check.sh && {PYTEST}")
    [warning] = [each for each in job.warnings if "skipped" in each]
    assert warning.startswith("4 tests were skipped in operator-")
    assert '("no database", "no cache")' in warning
    assert "--allow-local" in warning


@pytest.mark.parametrize(
    ("output", "count", "reasons"),
    [
        ("SKIPPED [2] t.py:3: no db\n=== 1 passed, 2 skipped, 1 xfailed in 0.1s ===", 2, ("no db",)),
        ("test_a (m.T.test_a) ... skipped 'no db'\nOK (skipped=1)", 1, ("no db",)),
        ("ok 1 - saves # SKIP no db\n# skipped 1", 1, ("no db",)),
        ("Test Suites: 1 skipped, 1 passed\nTests:       3 skipped, 2 passed, 5 total", 3, ()),
        (" Test Files  1 skipped (1)\n      Tests  1 passed | 2 skipped (3)", 2, ()),
        ("  1 passing (4ms)\n  2 pending", 2, ()),
        (
            "test a ... ignored, no db\ntest result: ok. 1 passed; 0 failed; 1 ignored; 0 measured",
            1,
            ("no db",),
        ),
        (
            "=== RUN   TestA\n    a_test.go:5: no db\n--- SKIP: TestA (0.00s)\n--- SKIP: TestB (0.00s)",
            2,
            ("no db",),
        ),
        (
            "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 0.1 s -- in a.B\n"
            "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1",
            1,
            (),
        ),
        ("3 passed in 1s\nnothing was skipped\n# skipped 0", 0, ()),
    ],
)
def test_skips_are_read_from_what_runners_print(output, count, reasons):
    assert find_skips(output, None) == Skips(count, reasons)


def test_a_check_that_dies_without_dotenv_stops_the_job_until_it_is_copied(compete, repo, fleet):
    files = {".gitignore": ".env\n", "check.sh": "set -e\n. ./.env\ngrep -qx right word.txt\n"}
    write(repo, {".env": "MODE=test\n"})
    job = compete({"a": FIX, "b": "touch b"}, files=files, verify="sh check.sh")
    assert (job.exit_code, fleet.provider.requests) == (ExitCode.BAD_INPUT, [])
    assert "--copy .env" in job.reason
    job = compete({"a": FIX, "b": "touch b"}, verify="sh check.sh", copy=[".env"])
    assert job.exit_code == ExitCode.DONE
    assert "--copy" not in str(job.warnings)


def test_a_base_that_lacks_what_a_patch_may_bring_is_warned_of_and_runs(compete, repo):
    write(repo, {"out.txt": "stale\n"})
    files = {".gitignore": "out.txt\n", "build.sh": "true\n"}
    members = {"a": "echo 'touch out.txt' > build.sh", "b": "touch b"}
    job = compete(members, files=files, verify="sh build.sh && cat out.txt", likes="touch out")
    assert job.verified
    assert "--copy out.txt" in str(job.warnings)


@pytest.mark.parametrize(
    ("output", "named", "stops"),
    [
        ("FileNotFoundError: [Errno 2] No such file or directory: '/src/shop/.env'", ".env", True),
        ("cat: .env: No such file or directory\nexpected 3, got 2", ".env", False),
        ("E   KeyError: 'DATABASE_URL'", ".env", False),
        ("ModuleNotFoundError: No module named 'shop.local_settings'", "shop/local_settings.py", False),
        ("Error: Cannot find module '../dist/index.js'", "dist", False),
        ("cat: .env.example: No such file or directory", None, False),
        ("Loaded .env\nwrote dist/a.js\nKeyError: 'total'", None, False),
    ],
)
def test_only_a_file_that_the_failure_points_at_is_named(output, named, stops):
    advice = missing_files(output, PROJECT)
    assert f"pass --copy {named} (" in advice if named else advice is None
    assert died_without_dotenv(output, "Fix it.", PROJECT) == stops
    assert not died_without_dotenv(output, "Make it start without a .env.", PROJECT)


def test_a_refused_connection_points_to_allow_local():
    refused = "connect ECONNREFUSED 127.0.0.1:5432"
    assert "--allow-local" in missing_service(refused, PROJECT)
    assert missing_service(refused, PROJECT.model_copy(update={"allow_network": True})) is None


def test_dependencies_and_litter_are_not_said_to_be_left_out(repo):
    commit(repo, {".gitignore": ".env\ndist\nnode_modules\n__pycache__\n"})
    write(repo, dict.fromkeys((".env", "dist/a", "node_modules/a", "__pycache__/a"), ""))
    project = PROJECT.model_copy(update={"checkout": str(repo), "dependencies": ("node_modules",)})
    assert find_left_out(project) == (".env", "dist/")
