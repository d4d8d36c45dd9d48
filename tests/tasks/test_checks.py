import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council.tasklist import in_scope, parse, problems
from council.tasklist.checks import cannot_fail

IDLE = """
    true
    :
    /bin/true # later
    # later
    echo ok > log 2>&1
    make||:
    make || echo "failed: $?"
    make || exit 0
    make 2>/dev/null || { echo no; true; }
    make; true
    make; echo $?
    make && echo yes || echo no
    (make || true) && echo done
    true || make
    sleep 1
"""
REAL = """
    make && echo ok
    echo start; make
    make clean || true; make
    (make clean || true) && make
    make || true && make test
    make || exit 1
    make || { echo no; exit 1; }
    make || (echo no && false)
    make; exit $?
    make || exit; echo ok
    set -e; make; echo ok
    sh -ec 'make; echo ok'
    make 2>&1 | tee log
    echo hi | grep -q hi.txt
    grep -q '|| true' a.sh
    ./true
    out=$(make)
    : "${KEY:?}"
    ! grep -q old a.txt
    if make; then echo yes; else exit 1; fi
    for f in a b; do make $f || exit 1; done; echo ok
    make & wait $!
    test -f a
    [ "$(cat a)" = a ]
    test $OUT
    ls a.txt
    cat < a.txt
    true < needed.txt
    cd x;. ./strict.sh; make; echo ok
    test -f a || exit 0$?; echo ok
    date -d "$(cat day)"
    command -v tool
    python -c "import app"
"""


def test_commands_that_cannot_fail_are_told_from_real_checks():
    assert [line for line in IDLE.strip().split("\n") if not cannot_fail(line)] == []
    assert [line for line in REAL.strip().split("\n") if cannot_fail(line)] == []


SHELL = st.recursive(
    st.sampled_from(["true", "false", "check", "check 2>&1", "exit 0", "exit", "set -e", "! check"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["&&", "||", ";", "| cat ;"]), inner)
        | st.builds(str.format, st.sampled_from(["( {} )", "{{ {}; }}", "if check; then {}; fi"]), inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SHELL)
def test_bash_agrees_with_every_alarm(command):
    for status in (0, 1) if cannot_fail(command) else ():
        script = f"check() {{ return {status}; }}; {command}"
        assert subprocess.run(["bash", "-o", "pipefail", "-c", script]).returncode == 0


def test_each_problem_blocks_only_its_own_open_task():
    needs = {"A": "B", "B": "A", "After": "A", "Own": "Own", "Typo": "Aftr", "Which": "Twin", "Fine": "Old"}
    text = "- [ ] Twin\n- [ ] Twin\n  verify: true\n- [x] Old\n  needs: Fine\n"
    text += "".join(f"- [ ] {title}\n  needs: {need}\n  verify: make\n" for title, need in needs.items())
    expected = {
        "twin-1": "no `verify`",
        "twin-2": "`true`, cannot fail",
        "a": "cycle: a -> b -> a",
        "b": "cycle: b -> a -> b",
        "own": "cycle: own -> own",
        "typo": "Did you mean 'After'?",
        "which": "lines 1 and 2",
    }
    found = problems(parse(text, "tasks.md"))
    assert found.keys() == expected.keys()
    assert [found[task] for task in found if expected[task] not in found[task]] == []


@pytest.mark.parametrize(
    ("files", "inside", "outside"),
    [
        (["a.py"], "a.py", "src/a.py"),
        (["src"], "src/deep/a.py", "src2/a.py"),
        (["src/*.py"], "src/a.py", "src/deep/a.py"),
        (["**/*.{js,ts}"], "a.ts", "a.py"),
        (["app/[user-id]/"], "app/[user-id]/page.ts", "app/page.ts"),
        ([".", "!src/"], "a.py", "src/a.py"),
    ],
)
def test_scope(files, inside, outside):
    assert (in_scope(inside, files), in_scope(outside, files), in_scope(outside, [])) == (True, False, True)
