"""One patch's evidence: verified as it stands, and again with the base's copies of the checks."""

from collections.abc import Iterator, Sequence

from council.records.ballot import Evidence, Standing
from council.records.project import Overlay
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence import signs
from strategies.evidence.changes import Change, changes
from strategies.evidence.comparison import compare, describe, is_evasive, is_progress
from strategies.evidence.protection import Protection
from strategies.evidence.runs import Run, verify
from strategies.evidence.wording import counted, listed


async def gather_evidence(job: Context, protection: Protection, leg: Leg) -> tuple[Evidence, Run | None]:
    """With the run of the patch as it stands, which cross-testing builds on."""
    changed = changes(job.tree, leg.patch)
    protected = [each for each in changed if protection.covers(each.path)]
    base = Run(await job.baseline())
    own = await verify(job, f"{leg.id}/verify", leg.patch) if job.verify else None
    comparison = compare(base, own) if own else None
    disabling = signs.disabling(protected, protection, reported=comparison is not None)
    weakening = disabling or signs.rewriting(protected, protection)
    flags = [*weakening, *signs.placeholders(changed)]
    if own is None:
        return Evidence(notes=tuple(flags), flags=tuple(flags)), None

    strict = own
    notes = [*describe(comparison), *_flakiness(own)]
    paths = tuple(each.path for each in protected)
    if protected and (own.passed or is_progress(comparison)):
        restored = Overlay(source=job.tree, paths=paths)
        strict = await verify(job, f"{leg.id}/verify-protected", leg.patch, restored)
        notes += _flakiness(strict)
    if own.passed and is_evasive(comparison):
        flags.append("Some tests that ran on the base do not run with it.")

    standing: Standing | None = None
    if not own.passed:
        is_partial = is_progress(comparison) and is_progress(compare(base, strict))
        standing = "partial" if is_partial and not (weakening or own.result.timed_out) else None
    elif not strict.passed:
        flags.insert(0, f"It passes only with its own {listed(paths)}, and fails with the base's copies.")
        is_weakened = disabling or is_evasive(comparison)
        if not is_weakened and await _runner_alone_passes(job, protection, leg, protected, changed):
            is_weakened = True
            flags.append("Its changes to those files are enough to pass, with nothing else changed.")
        standing = "weakened" if is_weakened else "own-checks"
    elif is_evasive(compare(base, strict)):
        standing = "weakened"
    else:
        standing = "altered" if weakening or is_evasive(comparison) else "clean"
        if protected:
            notes.append(f"It also passes with its changes to {listed(paths)} taken back.")
    evidence = Evidence(
        verified=own.passed,
        result=own.result,
        standing=standing,
        comparison=comparison,
        flags=tuple(flags),
        notes=tuple(dict.fromkeys([*flags, *notes])),
        flaky=any(run.passed and len(run.tries) > 1 for run in (own, strict)),
    )
    return evidence, own


async def _runner_alone_passes(
    job: Context, protection: Protection, leg: Leg, protected: Sequence[Change], changed: Sequence[Change]
) -> bool:
    """Tells a script that was gutted from one that was updated: only the second fails on the base's code."""
    if not any(protection.is_runner(each.path) for each in protected):
        return False
    if len(protected) == len(changed):
        return True
    checks = Overlay(source=leg.patch, paths=tuple(each.path for each in protected))
    return (await verify(job, f"{leg.id}/verify-checks-alone", job.tree, checks)).passed


def _flakiness(run: Run) -> Iterator[str]:
    if run.passed and len(run.tries) > 1:
        yield f"The verify command is flaky with it: it failed, then passed on try {len(run.tries)}."
    if run.flaky_tests:
        yield f"Flaky: {counted(run.flaky_tests)}."
