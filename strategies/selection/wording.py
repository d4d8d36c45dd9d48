"""What a member is asked for, and what the user is told of the patch that won."""

from collections.abc import Iterator

from council.strategy import Evidence, Leg, Outcome
from strategies.evidence.verification import NO_CODE
from strategies.evidence.wording import counted

_TESTS = (
    "Where the project has tests, add one that fails without your change, "
    "and update any that the task makes wrong."
)


def instruction(verify: str | None, opening: str, *, tests: bool) -> str:
    """What a member is told to do. With `tests` it is asked for some, which cross-testing needs."""
    parts = [
        opening or "Make the change in the repository's files.",
        _TESTS if tests else "",
        f"Afterwards it will be checked with: {verify}" if verify else "",
    ]
    return " ".join(filter(None, parts))


def patch_won(
    leg: Leg, decided_by: str, why: str, *, reviewed: bool, doubted: bool = False, unfinished: bool = False
) -> Outcome:
    """The outcome, with all that was not shown of the patch.

    One that fails, is `unfinished`, or whose pass is `doubted` is handed to a person,
    so that no script takes it for a success.
    """
    doubt = "Whether the task calls for its changes to the checks was not shown." if doubted else ""
    reason = " ".join(filter(None, [why, doubt, *_caveats(leg, reviewed)]))
    won = {"answer": leg.answer, "patch": leg.patch, "winner": leg.id, "ranking": (leg.id,)}
    if doubted or leg.verified is False:
        return Outcome.undecided(reason, decided_by=decided_by, reviewed=reviewed, verified=False, **won)
    end = Outcome.undecided if unfinished else Outcome.done
    return end(reason, decided_by=decided_by, reviewed=reviewed, **won)


def flagged(leg: Leg) -> str:
    return f"Flagged: {' '.join(leg.evidence.flags)}" if leg.evidence and leg.evidence.flags else ""


def _caveats(leg: Leg, reviewed: bool) -> Iterator[str]:
    evidence = leg.evidence or Evidence()
    if not reviewed:
        yield "It is unreviewed: no judge accepted it as doing the task."
    if leg.verified is None:
        yield "The patch is untested: no --verify command was run on it."
    elif not leg.verified:
        yield "The verify command still fails with it."
        if tests := evidence.comparison:
            yield (
                f"It fixes {counted(tests.fixed)} and breaks none that ran, but leaves "
                f"{counted(tests.still_failing)} failing as on the base. "
                "Whether those belong to the task was not shown."
            )
    elif evidence.base_passed and not reviewed:
        yield "The verify command passes on the base too, so that the task is done was not shown."
    if not reviewed and NO_CODE in evidence.notes:
        yield NO_CODE
    if evidence.flaky:
        yield "It passed only on a retry."
    yield flagged(leg)
    if leg.failure or leg.cut_short:
        how = (
            f"stopped early ({leg.failure})"
            if leg.failure
            else f"was cut short, almost out of {leg.cut_short}"
        )
        yield f"Its member {how}, so the work may be unfinished."
    if leg.can_go_on:
        yield "`council replay` goes on from its last step."
