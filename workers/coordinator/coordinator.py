"""One job from its claim to its outcome. Taking over after a crash is just running it again."""

import asyncio
import logging
from collections.abc import Awaitable

from council.errors import CouncilError
from council.records.job import JobSpec, Outcome
from council.store.connection import LeaseLost
from council.strategy import Context
from council.strategy.baseline import BASE, Baseline
from council.strategy.definition import find
from workers.active_lease import ActiveLease, HandOver
from workers.coordinator.baseline import UnfitBase, check_base
from workers.coordinator.inbox import Inbox
from workers.coordinator.journal import RedisJournal
from workers.services import Services
from workers.time_limit import time_in_hand

log = logging.getLogger(__name__)

# Far more than for a leg: a coordinator is usually lost for what ran beside it.
MOST_LOSSES = 20


async def coordinate(services: Services, active: ActiveLease, inbox: Inbox) -> None:
    lease = active.lease
    try:
        if lease.losses >= MOST_LOSSES:
            outcome = _interrupted(f"{lease.losses} workers were lost while coordinating this job.")
        else:
            spec = await services.call_store(services.spec, lease.job)
            journal = await services.call_store(RedisJournal, services, inbox, lease, spec)
            try:
                outcome = await active.guard(_run_in_time(services, spec, journal))
            finally:
                journal.close()
    except (LeaseLost, HandOver):
        raise
    except CouncilError as error:
        outcome = Outcome.failed(str(error), error.exit_code)
    except Exception as error:
        log.exception("The strategy of job %s crashed", lease.job, extra={"action": "strategy_crashed"})
        outcome = _interrupted(services.mask(f"The strategy crashed: {error!r}. The worker's log has more."))
    await services.call_store(services.store.jobs.end, lease.job, outcome, lease)


def _interrupted(reason: str) -> Outcome:
    return Outcome.failed(reason, interrupted=True)


async def _run_in_time(services: Services, spec: JobSpec, journal: RedisJournal) -> Outcome:
    if spec.limits.deadline is None:
        return await _run(spec, journal)

    async def seconds_left() -> float:
        return await services.call_store(services.store.jobs.seconds_left, spec.id) or 0

    outcome, clock = None, asyncio.timeout(await seconds_left())
    try:
        async with clock:
            outcome = await _run(spec, journal)
    except (TimeoutError, CouncilError):
        if not clock.expired() and await seconds_left() > 0:
            raise
    # Members are stopped early, and a strategy takes that for their own failure.
    cut_short = journal.has_timeouts and outcome and outcome.status != "done"
    kept = await time_in_hand(services, spec) if cut_short else 0
    return outcome if outcome and await seconds_left() > kept else Outcome.late(outcome)


async def _run(spec: JobSpec, journal: RedisJournal) -> Outcome:
    try:
        strategy = await asyncio.to_thread(find, spec.strategy)
    except CouncilError as error:  # The submitter found it, so this worker's installation is at fault.
        return Outcome.failed(str(error), error.exit_code, interrupted=True)
    baseline = Baseline()
    checking = baseline.begin(BASE, check_base(spec, journal))
    job = Context(journal, spec, baseline)
    await (job.baseline() if spec.dry_run else job.start_baseline())
    if spec.dry_run:
        return Outcome.done("This was a dry run: no model was asked.")
    outcome = await _beside(checking, strategy.run(job, strategy.parse(spec.params)))
    journal.check_all_asked_for()
    if not isinstance(outcome, Outcome):
        raise CouncilError(f"The strategy {spec.strategy} returned {type(outcome).__name__}, not an Outcome.")
    return outcome


async def _beside(checking: asyncio.Task[object], strategy: Awaitable[Outcome]) -> Outcome:
    """Run the strategy while the base is checked. It is stopped if the base proves unfit."""
    running = asyncio.ensure_future(strategy)
    try:
        await asyncio.wait([checking, running], return_when=asyncio.FIRST_COMPLETED)
        # A success is not given without the warnings that the base may bring.
        if checking.done() or getattr(running.result(), "status", None) == "done":
            await checking
        return await running
    except UnfitBase as unfit:
        raise unfit.found_late from None
    finally:
        running.cancel()
