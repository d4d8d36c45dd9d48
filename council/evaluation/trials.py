"""Starting trials as ordinary jobs, side by side, under the run's one budget."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from queue import SimpleQueue

from council.errors import CouncilError, ExitCode
from council.evaluation.notebook import Notebook, Offer, Trial, TrialJob
from council.masking import mask_url
from council.producer.producer import Draft, Producer
from council.records.failure import Failure
from council.records.job import JobSpec, Replay
from council.records.result import Event, Job, Leg
from council.records.usage import Usage

Show = Callable[[Iterable[Event]], None]

OUT_OF_TOKENS = "The run's budget ran out. Raise --budget-tokens to go on."
_OUTSIDE_CAUSES = (Failure.PROVIDER, Failure.UNKNOWN_MODEL, Failure.INFRASTRUCTURE)


@dataclass
class _Open:
    """A trial whose job is running."""

    key: str
    name: str
    job: TrialJob
    milliseconds: list[int] = field(default_factory=list)
    """When each of its events happened, by Redis's clock, which ran on while no command was watching."""


class Trials:
    """Starts a run's trials, and keeps count of what they spend. Other threads only pass on events."""

    def __init__(
        self, producer: Producer, notebook: Notebook, budget_tokens: int, parallel: int, show: Show
    ) -> None:
        self._producer, self._notebook, self._budget, self._show = producer, notebook, budget_tokens, show
        self._parallel, self._has_said_why_fewer = parallel, False
        self._trials = notebook.read_all(Trial)
        self._open: list[_Open] = []
        self._news: SimpleQueue[tuple[_Open, Event | Exception | None]] = SimpleQueue()

    def __getitem__(self, key: str) -> Trial:
        return self._trials.get(key, Trial())

    @property
    def spent(self) -> Usage:
        """What every job of the run has spent, even those of tasks and arms that have since changed."""
        return sum((job.usage for each in self._trials.values() for job in each.jobs if job.usage), Usage())

    @property
    def left(self) -> int | None:
        """The tokens that are neither spent nor set aside for a running job. None if there is no limit."""
        spent, set_aside = self.spent, sum(each.job.budget_tokens for each in self._open)
        return self._budget - spent.spent - spent.unconfirmed - set_aside if self._budget else None

    def resume(self) -> None:
        """See through whatever jobs an earlier command left, so that their spending is known."""
        for key, trial in list(self._trials.items()):
            if not trial.jobs or (noted := trial.jobs[-1]).usage is not None:
                continue
            if self._producer.store.jobs.summaries([noted.id]):
                self._follow(_Open(key, noted.id, noted))
            else:
                self._save(key, Trial(jobs=(*trial.jobs[:-1], *self._written_off(noted))))
        self.finish()

    def start(self, key: str, name: str, draft: Draft) -> bool:
        """Start a trial as soon as there is room. False if the run's budget is too small for it."""
        trial, own = self[key], draft.spec.limits.budget_tokens
        self._make_room(own)
        left, lowered = self.left or 0, not self._fits(own)
        fell_short_with = trial.jobs[-1].budget_tokens if trial.hindrance == OUT_OF_TOKENS else 0
        if lowered and left <= fell_short_with:
            return False
        limits = draft.spec.limits.model_copy(update={"budget_tokens": left if lowered else own})
        update = {"limits": limits, "replay": self._replay(trial), "created": datetime.now(UTC)}
        spec = draft.spec.model_copy(update=update)
        job = TrialJob(id=spec.id, redis=self._redis, budget_tokens=limits.budget_tokens, lowered=lowered)
        # Noted first, so that no kill can leave a job that spends without the run's knowledge.
        self._save(key, Trial(jobs=(*trial.jobs, job)))
        self._producer.start(Draft(spec, draft.settings))
        job = job.model_copy(update={"submitted": True})
        self._save(key, Trial(jobs=(*trial.jobs, job)))
        self._follow(_Open(key, name, job))
        self._producer.notify(f"{name}: job {job.id}")
        if lowered:
            self.finish()
        return self[key].hindrance != OUT_OF_TOKENS

    def finish(self) -> None:
        """Wait for every running trial."""
        while self._open:
            self._show(self._events_until_one_ends())

    def say_what_goes_on(self) -> None:
        if ids := [each.job.id for each in self._open]:
            self._producer.notify(
                f"These jobs go on within the budget, and no other will start: {', '.join(ids)}. "
                "The same command resumes the run; `council cancel JOB` stops a job."
            )

    def _fits(self, own: int) -> bool:
        return self.left is None or 0 < own <= self.left

    def _make_room(self, own: int) -> None:
        """Wait until a job's whole budget fits, or it is alone. So no trial is hurried for another's sake."""
        while self._open and not (len(self._open) < self._parallel and self._fits(own)):
            if len(self._open) < self._parallel and not self._has_said_why_fewer:
                self._has_said_why_fewer = True
                self._producer.notify(
                    "Fewer trials run at once than --parallel allows, as each sets its whole budget aside. "
                    "For more, raise --budget-tokens or lower the arms' `budget_tokens`."
                )
            self._show(self._events_until_one_ends())

    def _follow(self, trial: _Open) -> None:
        def pass_on() -> None:
            try:
                for event in self._producer.follow(trial.job.id):
                    self._news.put((trial, event))
                self._news.put((trial, None))
            except Exception as error:
                self._news.put((trial, error))

        self._open.append(trial)
        threading.Thread(target=pass_on, daemon=True).start()

    def _events_until_one_ends(self) -> Iterator[Event]:
        while True:
            trial, news = self._news.get()
            if isinstance(news, Exception):
                raise news
            if news is None:
                return self._record(trial)
            trial.milliseconds.append(int(news.id.partition("-")[0]))
            named = "leg" if news.leg else "text"
            yield news.model_copy(update={named: f"{trial.name}: {news.leg or news.text}"})

    def _record(self, trial: _Open) -> None:
        jobs, seconds = self._producer.store.jobs, (trial.milliseconds[-1] - trial.milliseconds[0]) / 1000
        job = jobs.get(trial.job.id)
        ended = trial.job.model_copy(update={"usage": job.usage, "seconds": seconds})
        hindrance = _hindrance(job, ended)
        offer = None if hindrance else _offer(job, jobs.spec(job.id))
        self._save(
            trial.key, Trial(jobs=(*self[trial.key].jobs[:-1], ended), offer=offer, hindrance=hindrance)
        )
        self._open.remove(trial)

    def _written_off(self, job: TrialJob) -> list[TrialJob]:
        if job.redis != self._redis:
            raise CouncilError(f"This run has a job open at {job.redis}. Set COUNCIL_REDIS_URL as before.")
        if not job.submitted:
            return []
        self._producer.notify(f"Job {job.id} was deleted unread, so it counts as having spent its budget.")
        return [
            job.model_copy(update={"usage": Usage(input=job.budget_tokens, cost_usd=None, estimated=True)})
        ]

    def _replay(self, trial: Trial) -> Replay | None:
        """Reuse what the trial's last job paid for."""
        jobs = self._producer.store.jobs
        if not (trial.jobs and jobs.summaries([trial.jobs[-1].id])):
            return None
        job = jobs.get(trial.jobs[-1].id)
        if not any(leg.usage.spent for leg in job.legs):
            return None
        hindered = [
            leg
            for leg in (*job.legs, *job.commands)
            if leg.failure in (Failure.ABORT, *_OUTSIDE_CAUSES) or _ran_out(leg)
        ]
        resumed = tuple(leg.id for leg in hindered if leg.can_go_on)
        return Replay(job=job.id, legs={leg.id: None for leg in hindered}, resumed=resumed)

    @property
    def _redis(self) -> str:
        return mask_url(self._producer.store.connection.url)

    def _save(self, key: str, trial: Trial) -> None:
        self._notebook.write(key, trial)
        self._trials[key] = trial


def _hindrance(job: Job, noted: TrialJob) -> str | None:
    """Why the job says nothing of its arm, or None if it counts."""
    if noted.lowered and any(map(_ran_out, job.legs)):
        return OUT_OF_TOKENS
    if job.status == "cancelled" or job.exit_code == ExitCode.BAD_INPUT:
        return job.reason
    # A patch can win while its judge is down, but that is not the arm's own choice.
    needed = [leg for leg in (*job.legs, *job.commands) if not job.patch or leg.kind == "arbiter"]
    if broken := [leg for leg in needed if leg.failure in _OUTSIDE_CAUSES]:
        return f"{broken[0].id} failed ({broken[0].failure}): {broken[0].error}"
    return None


def _ran_out(leg: Leg) -> bool:
    """Whether the budget stopped or hurried it. The caps on steps and children are the arm's own."""
    stopped = leg.failure is Failure.BUDGET and leg.limit not in ("steps", "children")
    return stopped or leg.cut_short == "tokens"


def _offer(job: Job, spec: JobSpec) -> Offer:
    names = {member.name for member in spec.members}
    latest: dict[str, Leg] = {}
    for leg in job.legs:
        # A repair stands in for the patch it repairs. A member that was stopped never got to offer one.
        if leg.kind == "member" and leg.status != "cancelled":
            member = leg.id.partition("/")[0]
            latest[member if member in names else leg.id] = leg
    return Offer(
        candidates={leg.id: leg.patch for leg in latest.values()},
        winner=job.patch,
        decided_by=job.decided_by,
        usage=sum((leg.usage for leg in job.legs), Usage()),
    )
