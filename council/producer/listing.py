"""Finding stored jobs, and adding up what they have spent."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone
from itertools import islice, takewhile

from council.records.models import ModelName
from council.records.result import JobSummary
from council.records.spending import Spending, Total
from council.store import Store
from council.store.browsing import jobs_before
from council.store.charges import Charge, charges_of
from council.store.history import JOBS_A_CALL


@dataclass(frozen=True)
class Search:
    """What a listed job must match. An empty field matches all."""

    words: str = ""
    """Each must be somewhere in its task, id, strategy, repository or person, in any case."""
    status: str = ""
    """`waiting` is any job with an open gate."""
    repository: str = ""
    """Its whole path, or the last parts of that."""
    person: str = ""

    def matches(self, job: JobSummary) -> bool:
        repository, person = job.repository or "", job.submitted_by or ""
        text = " ".join([job.task, job.id, job.strategy, repository, person]).casefold() if self.words else ""
        return (
            all(word in text for word in self.words.casefold().split())
            and (self.status in ("", job.status) or (self.status == "waiting" and job.needs_approval))
            and (not self.repository or repository.endswith(f"/{self.repository.strip('/')}"))
            and self.person.casefold() in ("", person.casefold())
        )


def find_jobs(
    store: Store, search: Search, most: int, before: str = ""
) -> tuple[list[JobSummary], str | None]:
    """The newest that match, with their costs, and the cursor for those that follow."""
    at_once = JOBS_A_CALL if search != Search() else min(most + 1, JOBS_A_CALL)
    matching = (each for each in _newest_first(store, before, at_once) if search.matches(each[0]))
    found = list(islice(matching, most + 1))
    jobs = [job for job, _ in found[:most]]
    totals = map(_total, charges_of(store.connection, [job.id for job in jobs]))
    priced = [
        job.model_copy(update={"cost_usd": None if total.unpriced else total.cost_usd})
        for job, total in zip(jobs, totals, strict=True)
    ]
    return priced, found[most - 1][1] if found[most:] else None


def spending(store: Store, days: int, utc_offset: timedelta = timedelta()) -> Spending:
    """Of the jobs submitted today and on the days before. A job counts on the day that it was submitted."""
    zone = timezone(utc_offset)
    since = datetime.combine(datetime.now(UTC).astimezone(zone).date() - timedelta(days - 1), time(), zone)
    every = (job for job, _ in _newest_first(store, "", JOBS_A_CALL))
    # The list is in the order of Redis's clock, and a submitter's may be wrong by a little.
    recent = takewhile(lambda job: job.created >= since - timedelta(days=1), every)
    jobs = [job for job in recent if job.created >= since]
    groups: defaultdict[str, defaultdict[str | None, list[Charge]]] = defaultdict(lambda: defaultdict(list))
    for job, charges in zip(jobs, charges_of(store.connection, [job.id for job in jobs]), strict=True):
        for charge in (each for each in charges if each.tokens or each.cost_usd or not each.is_priced):
            groups["total"][None].append(charge)
            groups["days"][str(job.created.astimezone(zone).date())].append(charge)
            groups["models"][ModelName.parse(charge.model).plain].append(charge)
            groups["repositories"][job.repository].append(charge)
            groups["people"][job.submitted_by].append(charge)

    def totals(kind: str) -> tuple[Total, ...]:
        each = (_total(charges, name) for name, charges in groups[kind].items())
        return tuple(sorted(each, key=lambda total: (total.cost_usd, total.tokens), reverse=True))

    return Spending(
        total=_total(groups["total"][None]),
        days=tuple(sorted(totals("days"), key=lambda total: total.name or "", reverse=True)),
        models=totals("models"),
        repositories=totals("repositories"),
        people=totals("people"),
    )


def _newest_first(store: Store, cursor: str, at_once: int) -> Iterator[tuple[JobSummary, str]]:
    """Each job, with the cursor for those that follow it."""
    while cursors := jobs_before(store.connection, cursor, at_once):
        yield from ((job, cursors[job.id]) for job in store.jobs.summaries(list(cursors)))
        *_, cursor = cursors.values()


def _total(charges: list[Charge], name: str | None = None) -> Total:
    return Total(
        name=name,
        tokens=sum(each.tokens for each in charges),
        cost_usd=sum(each.cost_usd for each in charges),
        unpriced=not all(each.is_priced for each in charges),
    )
