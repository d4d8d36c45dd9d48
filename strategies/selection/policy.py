"""What a patch's evidence is worth. Tests can show a patch wrong; only a judge can say that it does the task.

So evidence puts one patch before another only where it shows something, which a pass on a base that
passes anyway does not.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from council.records.ballot import Evidence
from council.strategy import Context, Leg
from council.tasklist import in_scope
from strategies.evidence.changes import Change, changes
from strategies.evidence.comparison import is_evasive
from strategies.evidence.protection import Protection
from strategies.evidence.tampering import disabling

_OUTPUT_IS_READ = re.compile(r"\$\([^()]*\)|(?<![^;&|])[^;&|]*\|\s*(?=grep|diff|cmp)")
_ON_A_FAILING_BASE = {"clean": 0, "altered": 0, "partial": 2, "own-checks": 3, "weakened": 4}


def ranks(legs: Sequence[Leg], *, verifies: bool) -> list[list[Leg]]:
    """The candidates for each ballot in turn. A later one is read only if the judge refuses the earlier."""
    turns = [rank(leg.evidence) if verifies else 0 for leg in legs]
    return [
        [leg for leg, own in zip(legs, turns, strict=True) if own == turn]
        for turn in sorted({each for each in turns if each is not None})
    ]


def rank(evidence: Evidence | None) -> int | None:
    """Lower is better. None for a patch that fails, and fixes nothing."""
    if evidence is None or evidence.standing is None:
        return None
    if evidence.base_passed:
        return 0 if evidence.verified else 1
    return _ON_A_FAILING_BASE[evidence.standing] or int(evidence.defuses)


def is_proven(evidence: Evidence | None) -> bool:
    """Whether it turns the failing check green, as the base wrote it: enough if the judge is down."""
    return evidence is not None and evidence.base_passed is False and rank(evidence) == 0


def is_gutted(evidence: Evidence | None) -> bool:
    """Whether it gets round the failing check. With no judge to accept that, it is a failure."""
    return evidence is not None and not evidence.base_passed and evidence.standing == "weakened"


def is_unfinished(leg: Leg) -> bool:
    """Whether its member was stopped, or hurried and showed nothing. Then somebody must read it."""
    return bool(leg.failure or (leg.cut_short and not is_proven(leg.evidence)))


async def counts_unreviewed(job: Context, leg: Leg, assigned: Sequence[str] = ()) -> bool:
    """Whether it is a success where the user chose to have no judge.

    `assigned` are the files that the user said the task is about, and whose checks it may rewrite.
    """
    if not job.verify:
        return True
    if not (evidence := leg.evidence) or not evidence.verified:
        return False
    changed, protection = changes(job.tree, leg.patch), Protection(job.verify, job.protect)
    if not disabling([each for each in changed if protection.covers(each.path)], protection, reported=True):
        # In `./greet | grep hello`, the script is the work and not the check.
        protection = Protection(_OUTPUT_IS_READ.sub("", job.verify), job.protect)
    checks = [each for each in changed if protection.covers(each.path)]
    if not checks:
        return not is_evasive(evidence.comparison)
    [base, *_] = await job.baseline()
    brings_its_check = base.result and base.result.could_not_run and all(each.is_new for each in checks)
    if brings_its_check or (assigned and all(map(protection.is_runner, assigned))):
        return True
    return _Checks(checks, protection, assigned).are_sound(evidence)


@dataclass(frozen=True)
class _Checks:
    """A patch's changes to the files that check it."""

    changed: Sequence[Change]
    protection: Protection
    assigned: Sequence[str]

    def are_sound(self, evidence: Evidence) -> bool:
        if evidence.standing == "weakened":
            return False
        unasked = [
            each for each in self.changed if not (self.assigned and in_scope(each.path, self.assigned))
        ]
        if evidence.defuses:
            return not unasked and not any(self.protection.is_runner(each.path) for each in self.changed)
        if evidence.standing == "own-checks" and not evidence.base_passed:
            # It may bring the tests that the command lacks, but not rewrite those that were failing.
            old = [each for each in unasked if not each.is_new]
            return not any(
                each.removed or each.is_gone or self.protection.is_runner(each.path) for each in old
            )
        return True
