"""Legs as they stand on a ballot: equal ones merged, names masked, evidence stated."""

from collections.abc import Sequence

from council.records.ballot import Candidate
from council.records.result import Leg
from council.records.roster import Member
from strategies.judging.masking import name_masker


def alike(candidates: Sequence[Leg]) -> list[list[Leg]]:
    """Grouped by what they offer. The first of a group stands for it, and is a finished leg if any is."""
    groups: dict[str, list[Leg]] = {}
    for leg in candidates:
        groups.setdefault(leg.answer if leg.patch and leg.answer else (leg.text or "").strip(), []).append(
            leg
        )
    return [sorted(group, key=lambda leg: leg.failure is not None) for group in groups.values()]


def entries(
    groups: Sequence[Sequence[Leg]], everyone: Sequence[Leg], members: Sequence[Member]
) -> list[Candidate]:
    models = [model for member in members for model in member.models]
    names = [name for leg in everyone for name in (leg.id, leg.harness) if name]
    mask = name_masker([*models, *(each.model for leg in everyone for each in leg.attempts)], names)
    return [
        Candidate(leg=leg.id, patch=leg.patch, facts=_facts(leg, len(twins)))
        if leg.patch
        else Candidate(leg=leg.id, text=mask(leg.text or ""), facts=_agreement(len(twins)))
        for leg, *twins in groups
    ]


def _facts(leg: Leg, twins: int) -> tuple[str, ...]:
    checked = {
        True: ("It passed the verify command.",),
        False: ("The verify command fails with it.",),
        None: ("No command was run on it.",),
    }
    stopped = ("Its author was stopped before finishing.",) if leg.failure else ()
    return (
        *checked[leg.verified],
        *(leg.evidence.notes if leg.evidence else ()),
        *stopped,
        *_agreement(twins),
    )


def _agreement(twins: int) -> tuple[str, ...]:
    return (f"{twins + 1} members arrived at exactly this, independently.",) if twins else ()
