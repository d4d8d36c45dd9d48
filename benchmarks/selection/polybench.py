"""Real agents' patches for SWE-PolyBench's tasks, and the rules that pick among them with no judge."""

import gzip
import json
import re
from pathlib import Path
from statistics import fmean

from council.records.project import FileChange, Patch
from strategies.evidence.changes import changes
from strategies.selection.ties import favoured

_HEADER = re.compile(r"(?m)^diff --git \"?a/(.*?)\"? \"?b/(.*?)\"?$\n(new file|deleted file)?")
_STATUS = {"new file": "added", "deleted file": "deleted", "": "modified"}


def load(path: Path) -> list[list[dict]]:
    """Each task's candidates, less those that would not verify: empty, not applying, or breaking a test."""
    with gzip.open(path) as lines:
        tasks = [json.loads(line)["candidates"] for line in lines]
    return [
        [each for each in task if each["patch"].strip() and each["applied"] and not each["regresses"]]
        for task in tasks
    ]


def solved(candidates: list[dict], rule) -> float:
    """A tie scores the mean of the tied, and a task with no candidate left scores 0."""
    return fmean(each["resolved"] for each in rule(candidates)) if candidates else 0


def council(candidates: list[dict]) -> list[dict]:
    """As a job breaks a judge's tie, with no cross-testing to go by."""
    changed = {str(n): changes(Patch(), _patch(each["patch"])) for n, each in enumerate(candidates)}
    leading, _ = favoured(dict.fromkeys(changed, 0), changed)
    return [candidates[int(n)] for n in leading]


def _best(score):
    return lambda candidates: [each for each in candidates if score(each) == max(map(score, candidates))]


RULES = {
    "random": _best(lambda each: 0),
    "smallest patch": _best(lambda each: -len(each["patch"])),
    "council": council,
    "oracle": _best(lambda each: each["resolved"]),
}


def _patch(text: str) -> Patch:
    files = (
        FileChange(path=new, status=_STATUS[mark])
        if old == new
        else FileChange(path=new, status="renamed", old_path=old)
        for old, new, mark in _HEADER.findall(text)
    )
    return Patch(text=text, files=tuple(files))
