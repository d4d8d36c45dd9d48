"""Routes for whatever watches the service: Prometheus, and a load balancer's probes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from council.errors import CouncilError
from council.records.result import Worker
from council.service.api.dependencies import TheProducer
from council.store.metrics import Figures, read_figures

router = APIRouter()

_COUNTERS = {
    "jobs": ("Jobs that have ended.", ["status"]),
    "legs": ("Legs and commands that have ended.", ["kind", "outcome"]),
    "tokens": ("Tokens used.", ["model", "type"]),
    "requests": ("Model requests that were charged.", ["model"]),
    "unpriced_requests": ("Requests whose cost is unknown, and so is not in the cost.", ["model"]),
    "cost_usd": ("US dollars spent.", ["model"]),
    "recoveries": ("Legs run again on the main model.", ["failure"]),
    "takeovers": ("Work queued again because its worker was lost.", ["kind"]),
    "handovers": ("Work given up by a worker that was stopping.", ["kind"]),
}
_WAIT_POWERS = range(4, 23, 2)
"""Waits are counted by their power of two in ms. These give buckets from 16 ms to 70 minutes."""


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process answers. Restarting it would not bring Redis back, so that is not asked."""
    return {"status": "ok"}


@router.get("/readyz")
def readiness(producer: TheProducer) -> dict[str, str]:
    """Redis takes writes, so a job could be submitted."""
    try:
        producer.store.fleet.check_writable()
    except CouncilError:
        # This route needs no token, and the error names Redis's address.
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "Redis is away or takes no writes.") from None
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(producer: TheProducer) -> Response:
    """The whole fleet's figures, in Prometheus's text format."""
    scrape = _Scrape(read_figures(producer.store.connection), producer.store.fleet.workers())
    return Response(generate_latest(scrape), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Scrape:
    figures: Figures
    workers: Sequence[Worker]

    def collect(self) -> Iterator[Metric]:
        for name, (meaning, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(f"council_{name}", meaning, labels=labels)
            for values, count in sorted(self.figures.counters[name].items()):
                counter.add_metric(values, count)
            yield counter
        yield from self._queues()
        yield self._waits()
        for name, meaning, value in (
            ("workers", "Live workers.", len(self.workers)),
            ("slots", "Legs that they can run at once.", sum(each.slots for each in self.workers)),
            ("slots_busy", "Legs that they are running.", sum(each.busy for each in self.workers)),
            ("jobs_running", "Jobs that they coordinate.", sum(each.jobs for each in self.workers)),
        ):
            yield GaugeMetricFamily(f"council_{name}", meaning, value)

    def _queues(self) -> tuple[Metric, Metric]:
        depth = GaugeMetricFamily("council_queue_depth", "Work that waits for a worker.", labels=["queue"])
        oldest = GaugeMetricFamily(
            "council_queue_oldest_wait_seconds", "How long the oldest of it has waited.", labels=["queue"]
        )
        for queue, backlog in sorted(self.figures.queues.items()):
            depth.add_metric([queue], backlog.depth)
            oldest.add_metric([queue], backlog.oldest_seconds)
        return depth, oldest

    def _waits(self) -> Metric:
        histogram = HistogramMetricFamily(
            "council_queue_wait_seconds", "How long work waited before it was claimed.", labels=["kind"]
        )
        waits = self.figures.counters["waits"].items()
        for kind in sorted({kind for (kind, _), _ in waits}):
            counts = {int(power): count for (of, power), count in waits if of == kind}
            buckets = [
                (str(2**bound / 1000), sum(count for power, count in counts.items() if power <= bound))
                for bound in _WAIT_POWERS
            ]
            seconds = self.figures.counters["waited_ms"].get((kind,), 0) / 1000
            histogram.add_metric([kind], [*buckets, ("+Inf", sum(counts.values()))], seconds)
        return histogram
