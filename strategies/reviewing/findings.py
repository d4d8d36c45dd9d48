"""From members' replies to distinct findings, each at a line that exists."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from council.records.review import SEVERITIES, Change, Excerpt, Finding, Reproduction
from council.strategy import Context, Leg
from council.text import clip_end

_ISSUE_CHARS, _PATH_CHARS = 4000, 1000
_LINES_APART = 3
"""Models count lines loosely."""
_FILLERS = frozenset(
    re.findall(r"\w+", "a an the this that it its is are was were be been gets of to in on at for by")
)
_NEGATIONS = frozenset(("no", "not", "never", "t", "cannot", "without", "only"))
_LEAST_WORDS = 3


async def gather(job: Context, change: Change, legs: Sequence[Leg]) -> list[Finding]:
    """In the order of their places, so that their ids say nothing of the roster."""
    reported = [
        _finding(entry, leg.id)
        for leg in legs
        if not leg.failure
        for entry in cast(Any, leg.data)["findings"]
    ]
    excerpts = await _look_up(job, change, reported)
    placed = [_placed(finding, excerpt) for finding, excerpt in zip(reported, excerpts, strict=True)]
    found = await asyncio.to_thread(distinct, placed)
    return [each.model_copy(update={"id": f"finding-{number}"}) for number, each in enumerate(found, 1)]


def merged(same: Sequence[Finding]) -> Finding:
    """The first, with what the others add to it: their words, legs, commands and severity."""
    found_by = tuple(sorted({leg for each in same for leg in each.found_by}))
    words = dict.fromkeys(issue for each in same for issue in (each.issue, *each.also))
    update = {
        "severity": min((each.severity for each in same), key=SEVERITIES.index),
        "also": tuple(words)[1:],
        "found_by": found_by,
        "count": len({leg.partition("/")[0] for leg in found_by}),
    }
    runs = {run.command: run for each in same for run in each.reproductions}
    return with_runs(same[0].model_copy(update=update), list(runs.values()))


def with_runs(finding: Finding, runs: Sequence[Reproduction]) -> Finding:
    """The finding with these commands, of which the one that shows the most stands for it."""
    if not runs:
        return finding
    best, *rest = sorted(runs, key=lambda run: (not run.reproduced, not run.tells_apart))
    update = {"reproduce": best.command, "reproduced": best.reproduced, "reproductions": (best, *rest)}
    return finding.model_copy(update=update)


def _finding(entry: dict[str, Any], leg: str) -> Finding:
    finding = Finding(
        id="",
        file=entry["file"][:_PATH_CHARS],
        line=max(0, min(int(entry["line"]), 2**31)),
        severity=entry["severity"],
        issue=clip_end(entry["issue"].strip(), _ISSUE_CHARS),
        found_by=(leg,),
        count=1,
    )
    command = (entry.get("reproduce") or "").strip()
    return with_runs(finding, [Reproduction(command=command)] if command else [])


async def _look_up(job: Context, change: Change, findings: Sequence[Finding]) -> list[Excerpt | None]:
    places = sorted({(each.file, each.line) for each in findings})
    found = dict(zip(places, await job.excerpts("lines", places), strict=True))
    if deleted := {file.path for file in change.files if file.status == "deleted"}:
        lacking = [place for place in places if not found[place]]
        for place, old in zip(lacking, await job.excerpts("old-lines", lacking, on_base=True), strict=True):
            found[place] = old.model_copy(update={"deleted": True}) if old and old.file in deleted else None
    return [found[each.file, each.line] for each in findings]


def _placed(finding: Finding, excerpt: Excerpt | None) -> Finding:
    if excerpt:
        return finding.model_copy(update={"file": excerpt.file, "excerpt": excerpt})
    return finding.model_copy(
        update={"status": "dismissed", "reason": "Set aside: there is no such file or line."}
    )


def distinct(findings: Sequence[Finding]) -> list[Finding]:
    """Merge only what is plainly the same, as a wrong merge hides a defect. The arbiter may merge more."""
    groups: defaultdict[tuple[str, str, int], list[list[Finding]]] = defaultdict(list)
    # The fullest wording leads, so that two findings never meet by way of a vague third.
    for finding in sorted(
        findings, key=lambda each: (-len(each.issue), each.issue, each.line, each.found_by)
    ):
        nearest_first = sorted(range(-_LINES_APART, _LINES_APART + 1), key=abs)
        near = (
            group
            for step in nearest_first
            for group in groups[finding.file, finding.status, finding.line + step]
            # One member's findings on different lines are different findings.
            if step == 0 or all(each.found_by != finding.found_by for each in group)
        )
        if group := next((group for group in near if _says_the_same(finding.issue, group[0].issue)), None):
            group.append(finding)
        else:
            groups[finding.file, finding.status, finding.line].append([finding])
    found = [merged(group) for each in groups.values() for group in each]
    return sorted(found, key=lambda each: (each.file, each.line, each.issue))


def _says_the_same(one: str, other: str) -> bool:
    """Whether one has every word of the other that matters, and adds no negation."""
    fewer, more = sorted((_words(one), _words(other)), key=len)
    if fewer == more:
        return bool(fewer) or one == other
    return _LEAST_WORDS <= len(fewer) >= len(more) / 3 and fewer < more and not (more - fewer) & _NEGATIONS


def _words(text: str) -> set[str]:
    words = set(re.findall(r"\w+|[<>=!+*/]+", text.casefold())) - _FILLERS
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words}
