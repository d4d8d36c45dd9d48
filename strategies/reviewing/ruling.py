"""Putting findings to the job's judges, and what they make of each together."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import combinations

from council.records.ballot import Candidate, Verdict
from council.records.review import Finding
from council.strategy import Context, Leg
from strategies.common.sharing import roster_masker
from strategies.reviewing.findings import merged


async def rule_on(
    job: Context, findings: Sequence[Finding], legs: Sequence[Leg], *, runs_code: bool
) -> tuple[list[Finding], str]:
    """The findings, upheld or dismissed. If no judge gives a verdict, they stay unjudged, and it says why."""
    mask = roster_masker(job, legs)
    if not (ballot := [_candidate(each, mask) for each in findings if each.status == "unjudged"]):
        await job.shrink_plan("no-findings", arbiters=len(job.judges))
        return list(findings), ""
    judges = await asyncio.gather(
        *(job.arbitrate(each.name, each, ballot, may_refuse=True, runs_code=runs_code) for each in job.judges)
    )
    silent = [leg for leg in judges if not leg.verdict]
    if not (verdicts := [leg.verdict for leg in judges if leg.verdict]):
        return list(findings), f"The arbiter gave no verdict ({silent[0].failure}): {silent[0].error}"
    for leg in silent:
        await job.warn(f"{leg.id} gave no verdict ({leg.failure}).")
    ruled = [_ruled(each, verdicts, len(judges)) if each.status == "unjudged" else each for each in findings]
    return _without_repeats(ruled, verdicts), ""


def _candidate(finding: Finding, mask: Callable[[str], str]) -> Candidate:
    assert finding.excerpt
    where = (
        f"{finding.place}, among the lines that the change deletes"
        if finding.excerpt.deleted
        else finding.place
    )
    lines = [f"{finding.severity}, at {where}", *map(mask, (finding.issue, *finding.also))]
    facts = [f"{finding.count} members reported it, independently."] if finding.count > 1 else []
    outputs = {"the lines there": finding.excerpt.numbered(finding.line)}
    for number, run in enumerate(finding.reproductions, 1):
        lines.append(f"Command {number}: {mask(run.command)}")
        facts.append(f"council ran command {number}. {run.summary}")
        for side, result in (("with the change", run.on_change), ("on the base", run.on_base)):
            if result and result.output.strip():
                outputs[f"command {number}, {side}"] = mask(result.output)
    results = [result for run in finding.reproductions for result in (run.on_change, run.on_base)]
    return Candidate(
        leg=finding.id,
        text="\n".join(lines),
        facts=tuple(facts) or ("No command came with it.",),
        findings={"count": finding.count, "passed": [each and each.passed for each in results]},
        outputs=outputs,
        place=(finding.file, finding.line),
    )


def _ruled(finding: Finding, verdicts: Sequence[Verdict], judges: int) -> Finding:
    """Half of a panel is enough to uphold it. It stays unjudged if the silent judges could make that half."""
    upholding = sum(finding.id in each.finalists for each in verdicts)
    is_upheld = 2 * upholding >= judges
    if not is_upheld and 2 * (upholding + judges - len(verdicts)) >= judges:
        return finding
    reasons = [
        judgment.reasons.get(finding.id) or judgment.reason
        for verdict in verdicts
        if (finding.id in verdict.finalists) == is_upheld
        for judgment in reversed(verdict.judgments)  # A later reading settles what earlier ones left open.
        if finding.id in judgment.order
    ]
    update = {"status": "upheld" if is_upheld else "dismissed", "reason": next(iter(reasons), "")}
    return finding.model_copy(update=update)


def _without_repeats(findings: Sequence[Finding], verdicts: Sequence[Verdict]) -> list[Finding]:
    """Merge the findings of one status that every reading of both has called the same."""
    judgments = [each for verdict in verdicts for each in verdict.judgments]
    named = {pair for each in judgments for same in each.same for pair in combinations(sorted(same), 2)}
    agreed = {
        frozenset(pair)
        for pair in named
        if all(
            any(set(pair) <= set(same) for same in each.same)
            for each in judgments
            if set(pair) <= set(each.order)
        )
    }
    groups: list[list[Finding]] = []
    for finding in findings:
        for group in groups:
            if group[0].status == finding.status and frozenset((group[0].id, finding.id)) in agreed:
                group.append(finding)
                break
        else:
            groups.append([finding])
    return list(map(merged, groups))
