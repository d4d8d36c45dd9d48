"""Choosing among patches that no judge has told apart."""

from collections.abc import Callable, Sequence

from council.strategy import Context, Leg
from strategies.evidence import signs
from strategies.evidence.changes import changes
from strategies.evidence.likeness import Essence, changes_code, likeness


def break_tie(job: Context, tied: Sequence[Leg], peers: Sequence[Leg]) -> tuple[Leg, str, str]:
    """The winner, its `decided_by`, and why. `peers` are all that it is compared with, `tied` among them."""
    changed = {leg.id: changes(job.tree, leg.patch) for leg in peers}
    alike = dict(zip(changed, likeness([Essence.of(each) for each in changed.values()]), strict=True))

    def substance(leg: Leg) -> float:
        return 2 * changes_code(changed[leg.id]) + (not signs.placeholders(changed[leg.id]))

    rules: list[tuple[Callable[[Leg], float], str, str]] = [
        (_support, "cross-tests", "Cross-testing favours this one."),
        (substance, "substance", "The others change no code, or leave placeholders."),
        (lambda leg: alike[leg.id], "most-alike", "This one is the most like the others."),
    ]
    decided_by, why = "draw", "Nothing else separates them, so this one was drawn with the job's seed."
    for score, name, reason in rules:
        best = max(map(score, tied))
        if len(leading := [leg for leg in tied if score(leg) == best]) == 1:
            return leading[0], name, reason
        if len(leading) < len(tied):
            why = "It was drawn with the job's seed from those that the evidence and their likeness favour."
        tied = leading
    return job.random("tie").choice(sorted(tied, key=lambda leg: leg.patch.text)), decided_by, why


def _support(leg: Leg) -> float:
    return (leg.evidence.support if leg.evidence else None) or 0.0
