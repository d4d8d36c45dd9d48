"""Choosing among patches that no judge has told apart."""

from collections.abc import Mapping, Sequence

from council.strategy import Context, Leg
from strategies.evidence import tampering
from strategies.evidence.changes import Change, changes
from strategies.evidence.likeness import Essence, changes_code, likeness

_REASONS = {
    "substance": "The others change less of substance, or leave placeholders.",
    "cross-tests": "Cross-testing favours this one.",
    "most-alike": "This one is the most like the others.",
    "draw": "This one was drawn with the job's seed from the best, which nothing separates.",
}


def break_tie(job: Context, tied: Sequence[Leg], peers: Sequence[Leg]) -> tuple[Leg, str, str]:
    """The winner, its `decided_by`, and why. `peers` are all that it is compared with, `tied` among them."""
    support = {leg.id: (leg.evidence.support if leg.evidence else None) or 0.0 for leg in tied}
    leading, decided_by = favoured(support, {leg.id: changes(job.tree, leg.patch) for leg in peers})
    best = sorted((leg for leg in tied if leg.id in leading), key=lambda leg: leg.patch.text)
    return job.random("tie").choice(best), decided_by, _REASONS[decided_by]


def favoured(support: Mapping[str, float], changed: Mapping[str, Sequence[Change]]) -> tuple[list[str], str]:
    """The tied patches that are left after each rule, and the rule that left one, or else "draw".

    `support` holds the tied candidates' scores from cross-testing, and `changed` every candidate's changes.
    """
    rules: dict[str, Mapping[str, float]] = {
        "substance": {leg: _substance(changed[leg]) for leg in support},
        "cross-tests": support,
        "most-alike": dict(zip(changed, likeness(list(map(Essence.of, changed.values()))), strict=True)),
    }
    leading = list(support)
    for rule, scores in rules.items():
        best = max(scores[leg] for leg in leading)
        kept = [leg for leg in leading if scores[leg] == best]
        if len(kept) == 1 < len(leading):
            return kept, rule
        leading = kept
    return leading, "draw"


def _substance(changed: Sequence[Change]) -> int:
    """A score for how much real work a patch holds. A new file in the root is often only an experiment."""
    settled = [each for each in changed if not each.is_new or "/" in each.path]
    return 4 * changes_code(changed) + 2 * changes_code(settled) + (not tampering.placeholders(changed))
