# ruff: noqa: RUF001
"""The samples are trimmed from the runners' real output."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.runner_output import GAP, excerpt, failing_tests

# For each runner: its output, the failing tests, and a message that an excerpt must keep.
SAMPLES = {
    "pytest -q": (
        """\
______________________________ test_label[a - b] _______________________________
s = 'a - b'
    @pytest.mark.parametrize("s", ["a - b", "c d"])
>   def test_label(s): assert s == "c d"
                       ^^^^^^^^^^^^^^^^^
E   AssertionError: assert 'a - b' == 'c d'
E
E     - c d
E     + a - b
------------------------------ Captured log call -------------------------------
ERROR    root:test_cart.py:16 boom
=========================== short test summary info ============================
FAILED test_cart.py::test_total - assert (1 + 1) == 3
FAILED test_cart.py::test_label[a - b] - AssertionError: assert 'a - b' == 'c d'
FAILED test_cart.py::TestTax::test_rate - assert [1, 2] == [1, 3]
ERROR test_cart.py::test_saved - RuntimeError: no database
3 failed, 3 passed, 1 skipped, 1 xfailed, 1 error in 0.23s
""",
        (
            "test_cart.py::test_total",
            "test_cart.py::test_label[a - b]",
            "test_cart.py::TestTax::test_rate",
            "test_cart.py::test_saved",
        ),
        "assert 'a - b' == 'c d'",
    ),
    "pytest -v": (
        """\
test_cart.py::test_error_is_handled PASSED                               [ 22%]
test_cart.py::test_total FAILED                                          [ 33%]
test_cart.py::test_skipped SKIPPED (FAILED upstream)                     [ 77%]
test_cart.py::test_known XFAIL                                           [ 88%]
__________________________________ test_total __________________________________
>   def test_total(): assert 1+1 == 3
                      ^^^^^^^^^^^^^^^
E   assert (1 + 1) == 3
test_cart.py:6: AssertionError
FAILED test_cart.py::test_total - assert (1 + 1) == 3
""",
        ("test_cart.py::test_total",),
        "E   assert (1 + 1) == 3",
    ),
    "pytest-xdist": (
        """\
[gw0] [ 22%] PASSED test_cart.py::test_error_is_handled
test_cart.py::test_total
[gw0] [ 33%] FAILED test_cart.py::test_total
""",
        ("test_cart.py::test_total",),
        "FAILED",
    ),
    "pytest, import error": (
        """\
_______________________ ERROR collecting broken_test.py ________________________
broken_test.py:1: in <module>
    import nothing_here
E   ModuleNotFoundError: No module named 'nothing_here'
=========================== short test summary info ============================
ERROR broken_test.py
""",
        ("broken_test.py",),
        "No module named",
    ),
    "unittest": (
        """\
test_known (unit.Cart.test_known) ... expected failure
test_ok (unit.Cart.test_ok) ... ok
FAIL: test_total (unit.Cart.test_total)
Adds up.
----------------------------------------------------------------------
Traceback (most recent call last):
    self.assertEqual(2,3)
AssertionError: 2 != 3
----------------------------------------------------------------------
Ran 6 tests in 0.010s
FAILED (failures=2, errors=1, skipped=1, expected failures=1)
""",
        ("unit.Cart.test_total",),
        "2 != 3",
    ),
    "node, TAP": (
        """\
    ok 3 - skipped # SKIP
not ok 1 - cart
  ---
  duration_ms: 34.24196
  type: 'suite'
# Subtest: saves \\#1
not ok 2 - saves \\#1
  ---
  duration_ms: 0.322008
  location: 'n.js:1:271'
  failureType: 'testCodeFailure'
  error: 'no database'
not ok 3 - known # TODO
# pass 1
# fail 3
""",
        ("saves #1",),
        "no database",
    ),
    "node, spec": (
        """\
▶ cart
  ✔ handles error (1.385094ms)
✖ cart (10.41093ms)
✖ failing tests:
test at n.js:1:115
✖ adds up (2.413063ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  2 !== 3
test at n.js:1:324
✖ known (0.182334ms) # TODO
  Error: todo
""",
        ("adds up",),
        "2 !== 3",
    ),
    "jest": (
        """\
    ✓ handles error (3 ms)
    ✕ adds up (20 ms)
    ○ skipped skipped
  ● cart › adds up
    assert.strictEqual(received, expected)
    Expected value to strictly be equal to:
      3
    Received:
      2
FAIL ./b.test.js
  ● Test suite failed to run
    Cannot find module './none' from 'b.test.js'
Test Suites: 2 failed, 2 total
Tests:       3 failed, 1 skipped, 2 passed, 6 total
""",
        ("cart › adds up", "./b.test.js"),
        "Received:\n      2",
    ),
    "vitest": (
        """\
   ✓ cart > handles error 6ms
   × cart > adds up 30ms
 FAIL  w.spec.mjs [ w.spec.mjs ]
 FAIL  v.spec.mjs > cart > adds up
AssertionError: Expected values to be strictly equal:
2 !== 3
 Test Files  2 failed (2)
      Tests  3 failed | 1 passed | 1 skipped (5)
""",
        ("w.spec.mjs", "v.spec.mjs > cart > adds up"),
        "2 !== 3",
    ),
    "mocha": (
        """\
  1) saves #1
  cart
    ✔ handles error
    2) adds up
    - skipped
  1 passing (42ms)
  1 pending
  3 failing
  1) saves #1:
     Error: no database
  2) cart
       adds up:
      AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
2 !== 3
""",
        ("saves #1", "cart adds up"),
        "2 !== 3",
    ),
    "tape": (
        """\
# adds up
ok 1 should be strictly equal
not ok 2 should be strictly equal
  ---
    operator: equal
    expected: 3
    actual:   2
# fine
ok 3 should be truthy
not ok 4 known # TODO
""",
        ("adds up",),
        "actual:   2",
    ),
    "cargo": (
        """\
test tests::ok ... ok
test tests::skipped ... ignored
test tests::panics - should panic ... FAILED
test tests::total ... FAILED
---- tests::total stdout ----
thread 'tests::total' (32522) panicked at src/lib.rs:5:63:
assertion `left == right` failed
  left: 2
 right: 3
test result: FAILED. 1 passed; 2 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.44s
""",
        ("tests::panics", "tests::total"),
        "right: 3",
    ),
    "cargo -q": (
        """\
.i 2/4
tests::panics --- FAILED
tests::total --- FAILED
""",
        ("tests::panics", "tests::total"),
        "FAILED",
    ),
    "maven": (
        """\
[ERROR] Tests run: 67, Failures: 1, Errors: 7, Skipped: 22, Time elapsed: 3.505 s <<< FAILURE! -- in cli.Gnu
[ERROR] cli.Gnu.testSimpleLong -- Time elapsed: 0.627 s <<< ERROR!
org.apache.commons.cli.UnrecognizedOptionException: Unrecognized option: --enable-a
[ERROR] cli.Gnu.testMultipleWithLong -- Time elapsed: 0.037 s <<< FAILURE!
""",
        ("cli.Gnu.testSimpleLong", "cli.Gnu.testMultipleWithLong"),
        "Unrecognized option",
    ),
    "gradle": (
        """\
UtilTest > testStripLeadingHyphens() FAILED
    org.opentest4j.AssertionFailedError at UtilTest.java:41
140 tests completed, 15 failed, 22 skipped
> Task :test FAILED
""",
        ("UtilTest > testStripLeadingHyphens()",),
        "UtilTest.java:41",
    ),
    "go -v": (
        """\
=== RUN   TestSkipped
    c_test.go:5: later
--- SKIP: TestSkipped (0.00s)
=== RUN   TestTax
=== RUN   TestTax/rounds_down
    c_test.go:6: got 1, want 2
=== RUN   TestTax/fine
--- FAIL: TestTax (0.00s)
    --- FAIL: TestTax/rounds_down (0.00s)
    --- PASS: TestTax/fine (0.00s)
FAIL
exit status 1
FAIL	shop	0.004s
""",
        ("TestTax", "TestTax/rounds_down"),
        "got 1, want 2",
    ),
}
PASSING = "".join(f"test_cart.py::test_error[{i}] PASSED\n" for i in range(1000))
COVERAGE = "".join(f"shop/{i}/error.py    10    2    80%\n" for i in range(500))
each_runner = pytest.mark.parametrize(("output", "names", "message"), SAMPLES.values(), ids=SAMPLES)


@each_runner
def test_only_failing_tests_are_named(output, names, message):
    assert failing_tests(output) == names
    assert failing_tests("".join(f"\x1b[31m{line}\x1b[0m\r\n" for line in output.splitlines())) == names


@each_runner
def test_a_failure_is_found_among_passing_tests_and_coverage(output, names, message):
    shown = excerpt(PASSING + output + PASSING + COVERAGE + "Done in 3s\n", 1500)
    assert message in shown
    assert shown.startswith(GAP)
    assert shown.endswith("Done in 3s")


def test_output_that_fits_loses_only_its_colours():
    assert excerpt("\x1b[31mone\x1b[0m\n\ntwo\n", 9) == "one\n\ntwo\n"


def test_the_first_failures_share_the_room_and_the_totals_survive():
    progress = "".join(f"t.py::test_{i} FAILED\nt.py::test_next\n" for i in range(40))
    source = "    assert expected\n" * 30
    details = "".join(f"___ test_{i} ___\n{source}E   bad {i}!\n" + "E   more\n" * 50 for i in range(40))
    shown = excerpt(progress + details + "40 failed in 1s\n" + COVERAGE, 1500)
    assert all(f"___ test_{i} ___" in shown and f"bad {i}!" in shown for i in range(5))
    assert "bad 39!" not in shown
    assert "40 failed in 1s" in shown


def test_an_unknown_runner_is_read_by_its_words_or_else_its_tail():
    steps = "".join(f"step {i}\n" for i in range(2000))
    output = f"{steps}total is 2\nFAIL totals differ\n{steps}"
    assert failing_tests(output) == ()
    assert "total is 2\nFAIL totals differ" in excerpt(output, 1500)
    gap, tail = excerpt(steps, 1500).split("\n", 1)
    assert gap == GAP
    assert len(tail) > 1400
    assert steps.endswith(tail + "\n")


@pytest.mark.parametrize("unit", [" ", "_ ", "1", "a.b::c[", "\x1b[", "\x1b]", "FAIL\n", "  1) a\n"])
def test_repetitive_output_is_read_quickly(unit):
    output = "error: " + unit * (100_000 // len(unit))
    start = time.process_time()
    failing_tests(output)
    assert "error:" in excerpt(output, 1500)
    assert time.process_time() - start < 5


LINES = [line for output, _, _ in SAMPLES.values() for line in output.splitlines()]


@given(st.lists(st.sampled_from([*LINES, "x" * 5000]) | st.text(), max_size=80), st.integers(0, 2000))
def test_an_excerpt_is_never_longer_than_asked(lines, chars):
    assert len(excerpt("\n".join(lines), chars)) <= chars
