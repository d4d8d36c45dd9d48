"""CodeT's recorded solutions and tests, executed once in the sandbox and then cached."""

import gzip
import hashlib
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workers.shell.sandbox import private_folders, read_only, why_no_sandbox, wrap

RUNNER = Path(__file__).with_name("codet_runner.py")


@dataclass
class Task:
    solutions: list[str]
    suites: list[list[str]]
    """The tests of each sample, as one member's added tests would be."""
    right: dict[str, bool]
    failures: dict[str, dict[str, str | None]]
    """By solution, then by test."""


def load(path):
    digest = hashlib.sha256(path.read_bytes() + RUNNER.read_bytes()).hexdigest()[:16]
    cache = Path(tempfile.gettempdir()) / f"council-codet-{digest}.json"
    if not cache.exists():
        if why := why_no_sandbox():
            sys.exit(f"The solutions are model-written and run only in the sandbox, but {why}.")
        with gzip.open(path, "rt") as lines, ThreadPoolExecutor(2) as pool:
            executed = json.dumps(list(pool.map(_execute, map(json.loads, lines))))
        cache.write_text(executed)
    return [Task(**task) for task in json.loads(cache.read_text())]


def _execute(task):
    solutions = list(dict.fromkeys(task["solutions"]))
    tests = list(dict.fromkeys(test for suite in task["generated_tests"] for test in suite))
    request = {
        "sources": [task["prompt"] + each for each in solutions],
        "tests": tests,
        "hidden": task["hidden_test"],
    }
    python = Path(sys.executable).resolve()
    mounts = [read_only(Path(sys.base_prefix)), read_only(RUNNER)]
    argv = wrap(
        [str(python), "-S", "-W", "ignore", str(RUNNER)],
        covered=private_folders([]),
        mounts=mounts,
        directory=Path("/tmp"),
        network=False,
    )
    done = subprocess.run(
        argv,
        input=json.dumps(request),
        env={"PYTHONHASHSEED": "0"},
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    reports = dict(zip(solutions, json.loads(done.stdout), strict=True))
    return {
        "solutions": task["solutions"],
        "suites": task["generated_tests"],
        "right": {solution: report["right"] for solution, report in reports.items()},
        "failures": {
            each: dict(zip(tests, report["failures"], strict=True)) for each, report in reports.items()
        },
    }
