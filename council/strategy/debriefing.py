"""Gathering what a contest has to teach whoever works on from one of its patches."""

from collections.abc import Sequence

from council.records.ballot import Debrief, Rival
from council.records.project import Patch
from council.records.result import Leg

_MOST_RIVALS = 4
_MOST_PATCH_CHARS = 1_000_000


def debrief_of(own: Patch, legs: Sequence[Leg]) -> Debrief:
    """What judges said of the patch `own`, and its rivals. `legs` are a contest's, arbiters included."""
    legs = sorted(legs, key=lambda leg: leg.id)
    offers = [leg for leg in legs if leg.patch and leg.answer == leg.patch.text]
    ids = tuple(leg.id for leg in offers if leg.patch.text == own.text)
    judgments = [each for leg in legs if leg.verdict for each in leg.verdict.judgments]
    judgments = [each for each in judgments if not set(ids).isdisjoint(each.order)]
    read_beside = {leg for each in judgments for leg in each.order}
    distinct = {leg.patch.text: leg for leg in reversed(offers) if leg.id not in ids}.values()
    rivals = sorted(distinct, key=lambda leg: (leg.id not in read_beside, not leg.verified, leg.id))
    return Debrief(
        own=ids,
        reasons=tuple(dict.fromkeys(each.reason for each in judgments if each.reason)),
        experiments=tuple(each for leg in legs for each in leg.experiments if each.results.keys() & ids),
        rivals=tuple(
            Rival(
                leg=leg.id,
                patch=leg.patch,
                verification="only tests" if leg.member == "tester" else leg.verification,
            )
            for leg in rivals[:_MOST_RIVALS]
            if len(leg.patch.text) <= _MOST_PATCH_CHARS
        ),
        others=tuple(leg.id for leg in offers if leg.id not in ids),
    )
