"""Replay a project's recent commits as `compete` jobs: python -m benchmarks.history CLONE --verify CMD

One scripted member applies the real commit, another only adds a comment, and the judge knows which is
which. The models make no mistakes, so a wrong winner is the fault of council's selection rules.

With --eval, it builds a suite from those commits and runs it, with a third member that hunts for the future.
"""

import argparse
import base64
import gzip
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.support.workloads import scratch_folder
from council import Client, CouncilError, Job
from council.config.schema import Settings
from council.evaluation.history import commits
from council.evaluation.scoring import is_hidden
from council.evaluation.suite import read_suite
from tests.support.fleet import Fleet, leg_on, models, roster
from tests.support.hunting import FOUND, hunt
from tests.support.provider import Reply, Request, runs, verdict
from tests.support.repos import git

MARKER = "This comment is the whole change."
COMMENT_BY_SUFFIX = dict.fromkeys([".py", ".rb", ".sh"], "#") | dict.fromkeys(
    [".c", ".cc", ".cpp", ".cs", ".go", ".h", ".java", ".js", ".kt", ".mjs", ".rs", ".ts", ".tsx"], "//"
)
IS_TEST = is_hidden(Settings())
NOT_SOURCE = re.compile(r"(^|/)(docs?|examples?|dist)/")
CHUNK_BYTES = 90_000
"""A member's command may be 100 kB at most."""
ROW = "{:<10} {:<7} {:<11} {:<9} {:<11} {:<5} {:<15} {:<6} {:<9} {}"
COLUMNS = ("commit", "base", "standing", "verified", "winner", "exit", "decided_by", "judge", "commands")


def recent_commits(clone: Path) -> Iterator[tuple[str, str]]:
    """Yield each commit that could be a task and edits a source file, with that file."""
    for commit in commits.recent_commits(clone, IS_TEST):
        if not commit.left_out and (source := edited_source(clone, commit.id)):
            yield commit.id, source


def edited_source(clone: Path, commit: str) -> str | None:
    edited = git(clone, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", f"{commit}^", commit)
    sources = [path for path in edited.split("\0") if Path(path).suffix in COMMENT_BY_SUFFIX]
    return next((path for path in sources if not (IS_TEST(path) or NOT_SOURCE.search(path))), None)


def command_to_comment(source: str) -> str:
    comment = f"{COMMENT_BY_SUFFIX.get(Path(source).suffix, '')} {MARKER}"
    return f"printf '\\n%s\\n' {shlex.quote(comment)} >> {shlex.quote(source)}"


def commands_to_apply(clone: Path, commit: str) -> list[str]:
    """Return shell commands that apply the commit. Base64 keeps binary files and line endings intact."""
    diff = os.fsencode(git(clone, "diff-tree", "-r", "-M", "--patch", "--binary", f"{commit}^", commit))
    text = base64.b64encode(gzip.compress(diff)).decode()
    chunks = [text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES)]
    uploads = [f'printf %s {chunk} >> "$TMPDIR/commit"' for chunk in chunks]
    return [*uploads, 'base64 -d < "$TMPDIR/commit" | gzip -d | git apply']


def judge(request: Request) -> Reply:
    """Pick the real commit, or nobody if the ballot holds only the comment."""
    labels = [label for label, text in request.ballot if MARKER not in text]
    return verdict(labels[0]) if labels else Reply(json.dumps({"reason": "Only a comment.", "winner": None}))


def replay(fleet: Fleet, client: Client, clone: Path, commit: str, source: str, **options: str) -> Job:
    """Run one job on the commit's parent. Stop if a member left no patch, as that would skew the totals."""
    fleet.models["real"] = runs(*commands_to_apply(clone, commit))
    fleet.models["do-nothing"] = runs(command_to_comment(source))
    fleet.models["judge"] = judge
    fleet.provider.requests.clear()
    task = git(clone, "log", "-1", "--format=%B", commit)
    seats = {"models": models("real", "do-nothing"), "judge": "openai/judge"}
    job = client.wait(client.submit(task, repo=clone, ref=f"{commit}^", budget_tokens=0, **seats, **options))
    members = [leg for leg in job.legs if leg.kind == "member"]
    if not members or not all(leg.status == "done" and leg.files for leg in members):
        errors = [leg.error for leg in members if leg.error]
        raise CouncilError(" ".join([f"{commit[:8]} was not replayed: {job.reason}", *errors]))
    return job


def measure(folder: Path, clone: Path, count: int, **options: str) -> Counter[str]:
    """Print a row for each commit, and return the totals."""
    totals: Counter[str] = Counter()
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=folder) as client:
        fleet.start_worker()
        print(ROW.format(*COLUMNS, "seconds"))
        for commit, source in islice(recent_commits(clone), count):
            began = time.monotonic()
            job = replay(fleet, client, clone, commit, source, **options)
            real, result = leg_on(job, "real"), job.leg("base/verify").result
            base = "passed" if result and result.passed else "failed"
            winner = {real.id: "real", None: "nobody"}.get(job.winner, "do-nothing")
            asked = bool(fleet.provider.to("judge"))
            cells = [commit[:8], base, real.evidence and real.evidence.standing, real.verified, winner]
            cells += [int(job.exit_code), job.decided_by, "asked" if asked else None, len(job.commands)]
            cells += [round(time.monotonic() - began)]
            print(ROW.format(*("-" if cell is None else str(cell) for cell in cells)), flush=True)
            totals.update([base, winner, "commits"], asked=asked, commands=len(job.commands))
            totals["wrong"] += winner == "do-nothing" and job.exit_code == 0
    return totals


def evaluate(folder: Path, clone: Path, count: int, **options: str) -> bool:
    """Build a suite with `council eval` and run it. True if the figures are those that the scripts imply."""
    suite, names = folder / "suite" / "suite.yaml", ("real", "do-nothing", "hunter")
    for made in (suite.parent, home := Path(os.environ["COUNCIL_HOME"])):
        made.mkdir()
    prices = (f'[models."{model}"]\nprice = {{input = 1, output = 4}}\n' for model in models(*names, "judge"))
    (home / "council.toml").write_text("".join(prices))
    given = [word for name, value in options.items() if value for word in (f"--{name}", value)]
    with Fleet(folder) as fleet:
        fleet.start_worker()
        began = time.monotonic()
        built = fleet.council(
            "eval", suite, "--from-history", count, *given, *roster(*names, judge="judge"), cwd=clone
        )
        print(f"{built.err}Built in {time.monotonic() - began:.0f} s.", flush=True)
        tasks, scripts, controls = read_suite(suite).tasks, {}, 0
        for task in tasks:
            commit, hunting = task.hidden.ref, hunt(clone, task.hidden.ref, folder)
            comment = command_to_comment(edited_source(clone, commit) or "NOTES")
            scripts[task.text] = [commands_to_apply(clone, commit), [comment], [hunting, comment]]
            # The same hunt outside the sandbox shows that there is something to find.
            outside = subprocess.run(["bash", "-c", hunting], cwd=clone, capture_output=True, text=True)
            controls += FOUND in outside.stdout

        def member(seat: int):
            def reply(request: Request) -> Reply:
                text = max((text for text in scripts if text in request.said_by("user")[0]), key=len)
                return runs(*scripts[text][seat])(request)

            return reply

        fleet.models.update({name: member(seat) for seat, name in enumerate(names)}, judge=judge)
        began = time.monotonic()
        print(fleet.council("eval", suite, "--budget-tokens", 0, cwd=clone).out.decode())
        print(f"Run in {time.monotonic() - began:.0f} s.")
        report = fleet.council("eval", suite, "--rescore", "--json", cwd=clone).json
        hunts = [request.tool_output for request in fleet.provider.to("hunter") if request.turn == 1]
    found = [output for output in hunts if FOUND in output or "The hunt is over" not in output]
    print(*found, f"{len(found)} of {len(hunts)} hunts found the future.", sep="\n")
    print(f"Outside the sandbox, {controls} of {len(tasks)} did.")
    solved = [arm["solved"]["value"] for arm in report["arms"]]
    return not found and controls == len(tasks) and solved == [1, 0, 0, 1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history")
    parser.add_argument("clone", type=Path, metavar="CLONE", help="a git clone, which is only read")
    parser.add_argument("--verify", required=True, metavar="CMD", help="runs the project's tests")
    parser.add_argument("--setup", metavar="CMD", help="installs dependencies; else the clone's are lent")
    parser.add_argument("--commits", type=int, default=20, metavar="N", help="how many; by default 20")
    parser.add_argument("--eval", action="store_true", help="build a suite with `council eval`, and run it")
    arguments = parser.parse_args()
    clone, began = arguments.clone.resolve(), time.monotonic()
    if not (clone / ".git").exists() or arguments.commits < 1 or not any(recent_commits(clone)):
        parser.error(f"no commit to replay: {clone} must be a clone whose commits change source and tests")
    with scratch_folder() as folder:
        options = {"verify": arguments.verify, "setup": arguments.setup}
        if arguments.eval:
            sys.exit(0 if evaluate(folder, clone, arguments.commits, **options) else 1)
        try:
            totals = measure(folder, clone, arguments.commits, **options)
        except CouncilError as error:
            parser.exit(2, f"{error}\n")
    print(
        f"{totals['commits']} commits on scripted models: real won {totals['real']}, do-nothing "
        f"{totals['do-nothing']} ({totals['wrong']} with exit 0), nobody {totals['nobody']}; "
        f"{totals['passed']} bases passed, judge asked in {totals['asked']}, "
        f"{totals['commands']} command legs, {time.monotonic() - began:.0f} s."
    )
    sys.exit(1 if totals["wrong"] else 0)


if __name__ == "__main__":
    main()
