"""Runs one task's solutions against its tests. Started inside the sandbox, with the task on stdin.

For each solution it prints whether the hidden test passed, and for each generated test what a JUnit
report from pytest would hold: nothing for a pass, else the first line of the failure.
"""

import ast
import json
import os
import resource
import select
import signal
import sys

TEST_SECONDS = 0.1
HIDDEN_SECONDS = 3
MOST_TIMEOUTS = 5
SOLUTION_SECONDS = 20


class TimedOut(BaseException):
    pass


def limited(seconds, code, namespace):
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        exec(code, namespace)
    except AssertionError as error:
        return str(error)[:240] if str(error).startswith("assert ") else "AssertionError"
    except BaseException as error:
        return type(error).__name__
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def with_values(test):
    """Like pytest, have a failed comparison say what was compared."""
    try:
        statement = ast.parse(test).body[0]
        check = statement.test
        if not (isinstance(check, ast.Compare) and isinstance(check.ops[0], ast.Eq) and len(check.ops) == 1):
            return compile(f"_l = ({ast.unparse(check)})\nassert _l, f'assert {{_l!r}}'", "test", "exec")
        left, right = ast.unparse(check.left), ast.unparse(check.comparators[0])
        return compile(
            f"_l, _r = ({left}), ({right})\nassert _l == _r, f'assert {{_l!r}} == {{_r!r}}'", "test", "exec"
        )
    except (SyntaxError, AttributeError, IndexError):
        return test


def examine(source, hidden, tests):
    namespace = {}
    if broken := limited(1, source, namespace):
        return {"right": False, "failures": [broken] * len(tests)}
    right = limited(HIDDEN_SECONDS, hidden, dict(namespace)) is None
    failures = []
    for test in tests:
        hopeless = failures.count("TimedOut") >= MOST_TIMEOUTS and mostly_timed_out(failures)
        failures.append("TimedOut" if hopeless else limited(TEST_SECONDS, test, namespace))
    return {"right": right, "failures": failures}


def mostly_timed_out(failures):
    return failures.count("TimedOut") * 2 >= len(failures)


def in_child(source, hidden, tests):
    read, write = os.pipe()
    if (child := os.fork()) == 0:
        try:
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
            with os.fdopen(write, "w") as pipe:
                json.dump(examine(source, hidden, tests), pipe)
        finally:
            os._exit(0)
    os.close(write)
    with os.fdopen(read) as pipe:
        report = pipe.read() if select.select([pipe], [], [], SOLUTION_SECONDS)[0] else ""
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return json.loads(report) if report else {"right": False, "failures": ["TimedOut"] * len(tests)}


def main():
    def time_out(*_):
        raise TimedOut

    signal.signal(signal.SIGPROF, time_out)
    task = json.load(sys.stdin)
    tests = [with_values(test) for test in task["tests"]]
    json.dump([in_child(source, task["hidden"], tests) for source in task["sources"]], sys.stdout)


if __name__ == "__main__":
    main()
