"""Legs as they stand on a ballot: equal ones merged, names masked, evidence stated."""

from collections import Counter
from collections.abc import Sequence

from pydantic import JsonValue

from council.records.ballot import Candidate, Evidence
from council.records.project import Patch
from council.records.result import Leg
from council.records.roster import Member
from strategies.common.anonymity import name_masker
from strategies.evidence.changes import changes
from strategies.evidence.likeness import Essence


def entries(
    groups: Sequence[Sequence[Leg]],
    everyone: Sequence[Leg],
    members: Sequence[Member],
    start: Patch,
    independent: bool = True,
) -> list[Candidate]:
    """One for each group. `start` is the tree that the members began on."""
    models = [model for member in members for model in member.models]
    names = [name for leg in everyone for name in (leg.id, leg.harness) if name]
    mask = name_masker([*models, *(each.model for leg in everyone for each in leg.attempts)], names)
    changed = [changes(start, group[0].patch) if group[0].patch else [] for group in groups]
    essences = [Essence.of(each) for each in changed]
    in_substance = Counter(essence for essence, group in zip(essences, groups, strict=True) for _ in group)
    candidates = []
    for (leg, *twins), own, essence in zip(groups, changed, essences, strict=True):
        if not leg.patch:
            text, facts = mask(leg.text or ""), _agreement(len(twins))
            candidates.append(Candidate(leg=leg.id, text=text, facts=facts, findings={"twins": len(twins)}))
            continue
        facts = (*_facts(leg), *_agreement(len(twins) if independent else 0))
        if independent and essence and in_substance[essence] > 1 + len(twins):
            facts += (
                f"{in_substance[essence]} members, its own among them, independently added and removed the "
                "same lines of source, apart from comments, tests, docs and what look like scratch files.",
            )
        candidates.append(
            Candidate(
                leg=leg.id,
                patch=leg.patch,
                facts=facts,
                findings={"twins": len(twins), **_findings(leg)},
                outputs=leg.evidence.outputs if leg.evidence else {},
                cross_outputs=leg.evidence.cross_outputs if leg.evidence else {},
                inherited=tuple(
                    sorted({file.path for file in leg.patch.files} - {each.path for each in own})
                ),
            )
        )
    return candidates


def _findings(leg: Leg) -> dict[str, JsonValue]:
    """What would call for a new verdict if a replay found it otherwise. Stored digests cover these keys."""
    evidence = leg.evidence or Evidence()
    return {
        "verified": leg.verified,
        "standing": evidence.standing,
        "base_passed": evidence.base_passed,
        "fails_without_fix": evidence.fails_without_fix,
        "cross_tests": [[each.passed, each.total] for each in evidence.cross_tests],
        "unfinished": bool(leg.failure or leg.cut_short),
    }


def _facts(leg: Leg) -> tuple[str, ...]:
    evidence = leg.evidence or Evidence()
    if leg.verified is None:
        ran = "No command was run on it."
    elif not leg.verified:
        ran = "The verify command fails with it."
    elif evidence.base_passed:
        ran = "It passed the verify command. So does the base, so that does not show that it does the task."
    else:
        ran = "It passed the verify command."
    return (
        ran,
        *evidence.notes,
        *(
            ["Its author was stopped or hurried, and may not have finished."]
            if leg.failure or leg.cut_short
            else []
        ),
    )


def _agreement(twins: int) -> tuple[str, ...]:
    return (f"{twins + 1} members arrived at exactly this, independently.",) if twins else ()
