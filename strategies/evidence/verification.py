"""One patch's evidence, from up to three runs of the verify command.

They are the patch as it stands, its work under the base's checks, and its checks over the base's work.
The first is always the whole command. The others are narrowed to the tests in question if they can be.
"""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass, replace

from council.records.ballot import Evidence, Standing
from council.records.project import Overlay, Patch
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence import tampering
from strategies.evidence.changes import Change
from strategies.evidence.comparison import compare, describe, is_evasive, is_progress
from strategies.evidence.likeness import changes_code
from strategies.evidence.narrow_runs import NarrowRuns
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
    only_adds_tests: bool = False
    """The base passes and none of its checks is changed, so `own` stands for `strict`."""


class Verification:
    """The checking of one patch."""

    def __init__(self, job: Context, protection: Protection, leg: Leg, changed: Sequence[Change]) -> None:
        self._job, self._protection, self._leg, self._changed = job, protection, leg, changed
        self._checks = [each for each in changed if protection.covers(each.path)]
        self._only_checks = len(self._checks) == len(changed)
        paths = tuple(each.path for each in self._checks)
        self._strict = f"{leg.id}/verify-protected", leg.patch, Overlay(source=job.tree, paths=paths)
        self._alone = f"{leg.id}/verify-checks-alone", job.tree, Overlay(source=leg.patch, paths=paths)
        self._runs: Runs | None = None

    async def run(self, own_run: asyncio.Task[Run], narrow: NarrowRuns) -> Runs:
        """`own_run` is that of the patch as it stands. Narrowed runs are short, and do not wait for it."""
        base = Run(await self._job.baseline())
        is_lost = own_run.done() and not _counts(base, own_run.result())
        own, (strict, alone) = await asyncio.gather(own_run, self._narrowed(narrow, needed=not is_lost))
        if not (self._checks and _counts(base, own)):
            self._runs = Runs(base, own, own)
            return self._runs
        only_adds_tests = await self._only_adds_tests(narrow)
        strict = own if only_adds_tests else strict
        # Only a whole run shows whether its checks are why tests are gone.
        if is_evasive(compare(base, own)):
            strict, only_adds_tests = None, False

        async def made(run: Run | None, key: str, tree: Patch, overlay: Overlay) -> Run:
            return run or await verify(self._job, key, tree, overlay)

        both = made(strict, *self._strict), made(own if self._only_checks else alone, *self._alone)
        self._runs = Runs(base, own, *await asyncio.gather(*both), only_adds_tests=only_adds_tests)
        return self._runs

    async def widen(self) -> None:
        """Run the whole command with the base's checks, where that run was narrowed."""
        assert self._runs
        if self._runs.strict.narrowed:
            self._runs = replace(self._runs, strict=await verify(self._job, *self._strict))

    async def evidence(self) -> Evidence:
        return await asyncio.to_thread(_evidence, self._runs, self._changed, self._checks, self._protection)

    async def _only_adds_tests(self, narrow: NarrowRuns) -> bool:
        """Whether the base passes and the patch's checks are all new test files, which change no rank."""
        is_green = Run(await self._job.baseline()).ever_passed and await narrow.narrowing()
        is_runner = self._protection.is_runner
        return bool(is_green) and all(
            each.is_new and is_test(each.path) and not is_runner(each.path) for each in self._checks
        )

    async def _narrowed(self, narrow: NarrowRuns, *, needed: bool) -> tuple[Run | None, Run | None]:
        """Its changed test files, and those that fail on the base: as the base has them, and as it does."""
        narrowing = await narrow.narrowing()
        if not (needed and self._checks and narrowing and await narrow.covers(self._checks)):
            return None, None
        failing = () if Run(await self._job.baseline()).ever_passed else narrowing.failing
        if failing is None:
            return None, None

        def run(files: list[str], key: str, tree: Patch, overlay: Overlay) -> Awaitable[Run | None]:
            return narrow.run(key, self._leg, files, tree, overlay)

        old = [*failing, *(each.path for each in self._checks if not each.is_new)]
        new = [*failing, *(each.path for each in self._checks if not each.is_gone)]
        return await asyncio.gather(
            run(old, *self._strict), run([] if self._only_checks else new, *self._alone)
        )


def _counts(base: Run, own: Run) -> bool:
    """Whether the patch passes or makes progress, so that further runs can tell something."""
    return own.passed or is_progress(compare(base, own))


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
    elif runs.only_adds_tests:
        notes.append(f"It adds {paths}, and changes no existing check.")
    elif own.passed and strict.narrowed:
        notes.append(f"The tests in question also pass with its changes to {paths} taken back.")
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
        narrowed=strict.narrowed or runs.only_adds_tests,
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
