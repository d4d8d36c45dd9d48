"""From members' replies to distinct findings, each at a line that exists."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from jsonschema import Draft202012Validator

from council.records.review import SEVERITIES, Change, Excerpt, Finding, Reproduction
from council.strategy import Context, Failure, Leg
from council.text import clip_end
from strategies.common.replies import json_values
from strategies.reviewing.pieces import removed_lines
from strategies.reviewing.reading import FINDINGS

_ISSUE_CHARS, _PATH_CHARS = 4000, 1000
_LINES_APART = 3
"""Models count lines loosely."""
_FILLERS = frozenset(re.findall(r"\w+", "a an the this that it its is are was were be been gets now here"))
_NEGATIONS = frozenset(("no", "not", "never", "t", "cannot", "without", "only"))
_LEAST_WORDS = 3


async def gather(job: Context, change: Change, legs: Sequence[Leg]) -> list[Finding]:
    """The legs' distinct findings, in the order of their places, so that ids say nothing of the roster."""
    reported = [_finding(entry, leg.id) for leg in legs for entry in _entries(leg)]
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


def _entries(leg: Leg) -> list[Any]:
    """A leg's raw findings. If its reply broke the contract, the valid ones are kept: they are paid for."""
    if leg.failure is not Failure.CONTRACT:
        return [] if leg.failure else list(cast(Any, leg.data)["findings"])
    lists = (value.get("findings") for value in json_values(leg.text or "", "{"))
    is_valid = Draft202012Validator(FINDINGS["properties"]["findings"]["items"]).is_valid
    entries = (entry for each in lists if isinstance(each, list) for entry in each if is_valid(entry))
    return [json.loads(json.dumps(entry, ensure_ascii=False).encode(errors="replace")) for entry in entries]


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
    if lacking := [place for place in places if not found[place]]:
        removed = {file.path: removed_lines(file) for file in change.files}
        for place, old in zip(lacking, await job.excerpts("old-lines", lacking, on_base=True), strict=True):
            if old and place[1] in removed.get(old.file, ()):
                found[place] = old.model_copy(update={"deleted": True})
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
        )
        if group := next((group for group in near if _repeats(finding, group)), None):
            group.append(finding)
        else:
            groups[finding.file, finding.status, finding.line].append([finding])
    found = [merged(group) for each in groups.values() for group in each]
    return sorted(found, key=lambda each: (each.file, each.line, each.issue))


def _repeats(finding: Finding, group: Sequence[Finding]) -> bool:
    """Whether its words are the leader's, or begin them, or are among them and have the same command."""
    leader = group[0]
    if any(each.found_by == finding.found_by for each in group):  # A member tells its own findings apart.
        return any((each.line, each.issue) == (finding.line, finding.issue) for each in group)
    own, fuller = _words(finding.issue), _words(leader.issue)
    if own == fuller:
        return True
    if len(own) < _LEAST_WORDS or (set(fuller) - set(own)) & _NEGATIONS:
        return False
    has_its_command = finding.reproduce is not None and finding.reproduce == leader.reproduce
    return fuller[: len(own)] == own or (has_its_command and set(own) <= set(fuller))


def _words(text: str) -> list[str]:
    """Without the smallest words, and without endings."""
    words = re.findall(r"-?\w+|[<>=!]=|[<>=+*/-]", text.casefold())
    return [re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words if word not in _FILLERS]
