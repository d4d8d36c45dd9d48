"""One patch's evidence, from up to three runs of the verify command.

They are the patch as it stands, its work under the base's checks, and its checks over the base's work.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from council.records.ballot import Evidence, Standing
from council.records.project import Overlay
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence import tampering
from strategies.evidence.changes import Change, changes
from strategies.evidence.comparison import compare, describe, is_evasive, is_progress
from strategies.evidence.likeness import changes_code
from strategies.evidence.protection import Protection, is_test
from strategies.evidence.runs import Run, verify
from strategies.evidence.wording import counted, listed

NO_CODE = "It changes nothing but comments, tests, docs, or what look like scratch or generated files."


@dataclass(frozen=True)
class Runs:
    """The runs of the verify command that one patch's evidence rests on."""

    base: Run
    own: Run
    """The patch as it stands."""
    strict: Run
    """With the base's copies of the checks."""
    checks_alone: Run | None = None
    """Its checks on the base's code, if it changed any and they could tell something."""


async def gather_evidence(job: Context, protection: Protection, leg: Leg) -> tuple[Evidence, Runs | None]:
    """Check a patch. The runs come back with the evidence, since cross-testing builds on them."""
    changed = await asyncio.to_thread(changes, job.tree, leg.patch)
    checks = [each for each in changed if protection.covers(each.path)]
    runs = await _run(job, leg, checks, len(checks) == len(changed)) if job.verify else None
    return await asyncio.to_thread(_evidence, runs, changed, checks, protection), runs


async def _run(job: Context, leg: Leg, checks: Sequence[Change], only_checks: bool) -> Runs:
    base = Run(await job.baseline())
    own = await verify(job, f"{leg.id}/verify", leg.patch)
    if not checks or not (own.passed or is_progress(compare(base, own))):
        return Runs(base, own, own)
    paths = tuple(each.path for each in checks)
    strict = verify(job, f"{leg.id}/verify-protected", leg.patch, Overlay(source=job.tree, paths=paths))
    if only_checks:
        return Runs(base, own, await strict, own)
    alone = verify(job, f"{leg.id}/verify-checks-alone", job.tree, Overlay(source=leg.patch, paths=paths))
    return Runs(base, own, *await asyncio.gather(strict, alone))


def _evidence(
    runs: Runs | None, changed: Sequence[Change], checks: Sequence[Change], protection: Protection
) -> Evidence:
    comparison = compare(runs.base, runs.own) if runs else None
    disabling = tampering.disabling(checks, protection, reported=comparison is not None)
    weakening = disabling or tampering.rewriting(checks, protection)
    flags = [*weakening, *tampering.placeholders(changed)]
    notes = [] if changes_code(changed) else [NO_CODE]
    if runs is None:
        return Evidence(notes=(*flags, *notes), flags=tuple(flags))

    own, strict, paths = runs.own, runs.strict, listed(each.path for each in checks)
    defuses = own.passed and _defuses(runs, checks, protection, bool(weakening))
    standing = _standing(runs, checks, protection, bool(disabling), bool(weakening))
    outputs = {} if own.passed else {"the verify command": own.excerpt}
    notes += [*describe(comparison), *_flakiness(own), *_flakiness(strict)]
    if not own.passed and not comparison and own.failing:
        notes.append(f"Failing: {counted(own.failing)}.")
    if own.passed and is_evasive(comparison):
        flags.append("Some tests that ran on the base do not run with it.")
    if own.passed and not strict.passed:
        flags.insert(0, f"It passes only with its own {paths}, and fails with the base's copies.")
        notes += [f"As the base wrote them, it fails {counted(strict.failing)}."] if strict.failing else []
        outputs["the verify command, with the base's copies of the checks"] = strict.excerpt
    elif own.passed and checks:
        notes.append(f"It also passes with its changes to {paths} taken back.")
    if defuses:
        flags.append(f"Its changes to {paths} are enough to pass, with nothing else changed.")
    fails_without_fix, on_its_tests = _without_fix(runs, checks)
    return Evidence(
        verified=own.passed,
        result=own.result,
        standing=standing,
        comparison=comparison,
        base_passed=runs.base.ever_passed,
        fails_without_fix=fails_without_fix,
        defuses=defuses,
        outputs=outputs,
        flags=tuple(flags),
        notes=tuple(dict.fromkeys([*flags, *notes, *on_its_tests])),
        flaky=any(run.passed and len(run.tries) > 1 for run in (own, strict)),
    )


def _standing(
    runs: Runs, checks: Sequence[Change], protection: Protection, disables: bool, weakens: bool
) -> Standing | None:
    own, strict = compare(runs.base, runs.own), compare(runs.base, runs.strict)
    if not runs.own.passed:
        is_partial = is_progress(own) and is_progress(strict)
        return "partial" if is_partial and not (weakens or runs.own.result.timed_out) else None
    if not runs.strict.passed:
        # A runner that was updated still fails on the base's code. One that was gutted does not.
        runners = [each for each in checks if protection.is_runner(each.path)]
        is_gutted = runners and _defuses(runs, runners, protection, weakens)
        return "weakened" if disables or is_evasive(own) or is_gutted else "own-checks"
    if is_evasive(strict):
        return "weakened"
    return "altered" if weakens or is_evasive(own) else "clean"


def _defuses(runs: Runs, checks: Sequence[Change], protection: Protection, weakens: bool) -> bool:
    if not (runs.checks_alone and runs.checks_alone.passed):
        return False
    runners = [each for each in checks if protection.is_runner(each.path)]
    if not runs.base.ever_passed:
        # Unless the command failed only for want of the tests that the patch brings.
        return bool(runners or weakens or runs.base.failing)
    # The base passes anyway, so this tells nothing unless a runner is what changed.
    rewritten = tampering.disabling(runners, protection, reported=False) or tampering.rewriting(
        runners, protection
    )
    return bool(rewritten or (runners and not runs.strict.passed))


def _without_fix(runs: Runs, checks: Sequence[Change]) -> tuple[bool | None, list[str]]:
    """Whether its tests fail on the base's code, and a note that says so."""
    alone = runs.checks_alone
    if alone is None or not any(each.added and is_test(each.path) for each in checks):
        return None, []
    said = "Without the rest of the patch, its new and changed tests"
    if alone.passed:
        return False, [f"{said} still pass, so they do not show what it changes."]
    if newly := set(alone.failing) - set(runs.base.failing):
        return True, [f"{said} fail: {counted(newly)}."]
    if runs.base.ever_passed:
        return True, [f"{said} fail."]
    if alone.report:
        return False, [f"{said} add no failure to the base's."]
    return None, [f"{said} could not be told from the base's, which fail anyway."]


def _flakiness(run: Run) -> Iterator[str]:
    if run.passed and len(run.tries) > 1:
        yield f"The verify command is flaky with it: it failed, then passed on try {len(run.tries)}."
    if run.flaky_tests:
        yield f"Flaky: {counted(run.flaky_tests)}."
