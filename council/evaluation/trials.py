"""Starting trials as ordinary jobs, one at a time, under the run's one budget."""

from collections.abc import Callable, Iterable, Iterator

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


class Trials:
    """Starts a run's trials, and keeps count of what they spend."""

    def __init__(self, producer: Producer, notebook: Notebook, budget_tokens: int, show: Show) -> None:
        self._producer, self._notebook, self._budget, self._show = producer, notebook, budget_tokens, show
        self._trials = notebook.read_all(Trial)

    def __getitem__(self, key: str) -> Trial:
        return self._trials.get(key, Trial())

    @property
    def spent(self) -> Usage:
        """What every job of the run has spent, even those of tasks and arms that have since changed."""
        return sum((job.usage for each in self._trials.values() for job in each.jobs if job.usage), Usage())

    def resume(self) -> None:
        """See through whatever job an earlier command left, so that its spending is known."""
        for key, trial in list(self._trials.items()):
            if trial.jobs and trial.jobs[-1].usage is None:
                self._finish(key)

    def run(self, key: str, draft: Draft) -> bool:
        """Run one trial to its end. False if the run's budget is too small for it."""
        trial, own = self[key], draft.spec.limits.budget_tokens
        left = self._budget - self.spent.spent - self.spent.unconfirmed
        lowered = self._budget > 0 and (own == 0 or left < own)
        fell_short_with = trial.jobs[-1].budget_tokens if trial.hindrance == OUT_OF_TOKENS else 0
        if lowered and left <= fell_short_with:
            return False
        limits = draft.spec.limits.model_copy(update={"budget_tokens": left if lowered else own})
        spec = draft.spec.model_copy(update={"limits": limits, "replay": self._replay(trial)})
        job = TrialJob(id=spec.id, redis=self._redis, budget_tokens=limits.budget_tokens, lowered=lowered)
        # Noted first, so that no kill can leave a job that spends without the run's knowledge.
        self._save(key, Trial(jobs=(*trial.jobs, job)))
        self._producer.start(Draft(spec, draft.settings))
        self._save(key, Trial(jobs=(*trial.jobs, job.model_copy(update={"submitted": True}))))
        self._finish(key)
        return self[key].hindrance != OUT_OF_TOKENS

    def _finish(self, key: str) -> None:
        *earlier, noted = self[key].jobs
        jobs = self._producer.store.jobs
        if not jobs.summaries([noted.id]):
            return self._save(key, Trial(jobs=(*earlier, *self._written_off(noted))))
        times: list[int] = []
        try:
            self._show(_timed(self._producer.follow(noted.id), times))
        except KeyboardInterrupt:
            self._producer.notify(
                f"Job {noted.id} goes on within the budget, and no other will start. The same command "
                f"resumes the run; `council cancel {noted.id}` stops the job."
            )
            raise
        job = jobs.get(noted.id)
        ended = noted.model_copy(update={"usage": job.usage, "seconds": (times[-1] - times[0]) / 1000})
        hindrance = _hindrance(job, ended)
        offer = None if hindrance else _offer(job, jobs.spec(job.id))
        return self._save(key, Trial(jobs=(*earlier, ended), offer=offer, hindrance=hindrance))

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


def _timed(events: Iterable[Event], milliseconds: list[int]) -> Iterator[Event]:
    """An event's id starts with Redis's clock, which ran on while no command was watching."""
    for event in events:
        milliseconds.append(int(event.id.partition("-")[0]))
        yield event


def _hindrance(job: Job, noted: TrialJob) -> str | None:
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
