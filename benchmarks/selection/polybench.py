"""Real agents' patches for SWE-PolyBench's tasks, and the rules that pick among them with no judge."""

import gzip
import json
import re
from itertools import combinations
from math import comb
from pathlib import Path
from statistics import fmean

from council.records.project import FileChange, Patch
from strategies.evidence.changes import changes
from strategies.evidence.likeness import agree
from strategies.selection.ties import favoured

_HEADER = re.compile(r"(?m)^diff --git \"?a/(.*?)\"? \"?b/(.*?)\"?$\n(new file|deleted file)?")
_STATUS = {"new file": "added", "deleted file": "deleted", "": "modified"}


def load(path: Path) -> list[list[dict]]:
    with gzip.open(path) as lines:
        return [json.loads(line)["candidates"] for line in lines]


def verified(candidates: list[dict]) -> list[dict]:
    """Less those that would not verify: empty, not applying, or breaking a test."""
    return [
        each for each in candidates if each["patch"].strip() and each["applied"] and not each["regresses"]
    ]


def starting_with_two(task: list[dict]) -> tuple[float, float, float]:
    """For `start=2`: how often the first two agree, the share of members not run, and the chance of solving.

    Each is a mean over every pair that could be the first. The arbiter is taken to accept what they agree on.
    """
    passing, with_all = verified(task), solved(verified(task), council)
    changed = {id(each): changes(Patch(), _patch(each["patch"])) for each in passing}
    agreed = [pair for pair in combinations(passing, 2) if agree([changed[id(each)] for each in pair])]
    pairs = comb(len(task), 2)
    gain = sum(solved(list(pair), council) - with_all for pair in agreed)
    return len(agreed) / pairs, len(agreed) / pairs * (len(task) - 2) / len(task), with_all + gain / pairs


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
