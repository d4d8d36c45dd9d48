"""One run of a suite: check everything, try what is left to try, score, and report."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from multiprocessing.pool import ThreadPool
from pathlib import Path

from council.errors import CouncilError
from council.evaluation.bases import Base
from council.evaluation.costs import ceiling
from council.evaluation.figures import EvalReport, TrialResult, compare
from council.evaluation.notebook import Notebook, Trial, digest, open_notebook
from council.evaluation.recommendation import recommend
from council.evaluation.scoring import UNCHANGED, Scorer
from council.evaluation.suite import Arm, Suite, SuiteTask
from council.evaluation.trials import OUT_OF_TOKENS, Show, Trials
from council.options import JobOptions
from council.producer.producer import Draft, Producer
from council.strategy.definition import find
from council.submit.job import draft_job


@dataclass(frozen=True)
class _Planned:
    task: SuiteTask
    arm: Arm
    repeat: int
    seed: int

    @property
    def key(self) -> str:
        """The trial's name in the notebook. Correcting the hidden check changes none, so repeats no trial."""
        arm = self.arm
        return digest([self.task.as_members_see_it, arm.name, arm.strategy, arm.options, self.seed])

    def __str__(self) -> str:
        return f"{self.task.name}, {self.arm.name}" + (f", repeat {self.repeat}" if self.repeat > 1 else "")


def run_suite(
    producer: Producer,
    suite: Suite,
    *,
    name: str,
    budget_tokens: int,
    parallel: int,
    rescore: bool,
    show: Show,
) -> EvalReport:
    with (
        open_notebook(suite.path, name) as notebook,
        tempfile.TemporaryDirectory(prefix="council-", ignore_cleanup_errors=True) as scratch,
        ThreadPool(parallel) as pool,  # Unlike an executor's, its threads do not hold up Ctrl-C.
    ):
        trials = Trials(producer, notebook, budget_tokens, parallel, show)
        try:
            run = _Run(producer, suite, notebook, trials, Path(scratch))
            return run.report(budget_tokens, pool, try_the_rest=not rescore)
        finally:
            trials.say_what_goes_on()


class _Run:
    """Plans a suite's trials, starts those that are left, and scores them."""

    def __init__(
        self, producer: Producer, suite: Suite, notebook: Notebook, trials: Trials, scratch: Path
    ) -> None:
        self._producer, self._suite, self._trials = producer, suite, trials
        self._bases = {
            task.name: Base(producer, notebook, suite.hidden_paths, task, scratch) for task in suite.tasks
        }
        self._scorers = {
            task.name: Scorer(producer, notebook, task, self._bases[task.name]) for task in suite.tasks
        }
        # Arms take turns, so that a run that stops early still compares them.
        self._plan = [
            _Planned(task, arm, repeat, seed=int(digest([suite.seed, task.name, repeat]), 16) % 2**31)
            for repeat in range(1, suite.repeats + 1)
            for task in suite.tasks
            for arm in suite.arms
        ]
        self._warnings: dict[str, None] = {}

    def report(self, budget_tokens: int, pool: ThreadPool, *, try_the_rest: bool) -> EvalReport:
        self._trials.resume()
        to_try = [each for each in self._plan if try_the_rest and not self._trials[each.key].offer]
        pairs = {(each.task.name, each.arm.name): each for each in to_try}
        drafts = {pair: self._draft(planned) for pair, planned in pairs.items()}
        if to_try:
            most = ceiling([drafts[each.task.name, each.arm.name] for each in to_try], self._trials.left)
            self._producer.notify(str(most))
        list(pool.imap(self._try_hidden_check, self._suite.tasks))
        self._warn_of_open_workers(drafts.values())
        if not all(map(self._start, to_try)):
            self._warnings[OUT_OF_TOKENS] = None
        self._trials.finish()
        scored = dict(chain.from_iterable(pool.imap(self._score_task, self._suite.tasks)))
        results = [result for each in self._plan if (result := scored[each.key])]
        arms, complete = (
            compare(results, [arm.name for arm in self._suite.arms]),
            len(results) == len(self._plan),
        )
        return EvalReport(
            complete=complete,
            arms=tuple(arms),
            trials=tuple(results),
            planned=len(self._plan),
            spent=self._trials.spent,
            budget_tokens=budget_tokens,
            warnings=tuple(self._warnings),
            recommendation=recommend(results, arms, complete=complete),
        )

    def _try_hidden_check(self, task: SuiteTask) -> None:
        with _located(f"{task.where}: task {task.name!r}"):
            [passes] = self._scorers[task.name].passed([UNCHANGED])
        if passes:
            self._warn(f"The hidden check of {task.name} passes on the base, so it shows nothing solved.")

    def _warn_of_open_workers(self, drafts: Iterable[Draft]) -> None:
        workers = [
            each
            for pool in {d.spec.pool for d in drafts}
            for each in self._producer.store.fleet.workers(pool)
        ]
        if any(task.hidden.ref for task in self._suite.tasks) and not all(each.sandbox for each in workers):
            self._warn("A worker has no sandbox, so its members could read later commits on its machine.")

    def _warn(self, warning: str) -> None:
        self._producer.notify(f"warning: {warning}")
        self._warnings[warning] = None

    def _start(self, planned: _Planned) -> bool:
        draft = self._draft(planned)
        assert draft.spec.project
        self._bases[planned.task.name].freeze(draft.spec.project)
        name = f"Trial {self._plan.index(planned) + 1} of {len(self._plan)} ({planned})"
        return self._trials.start(planned.key, name, draft)

    def _draft(self, planned: _Planned) -> Draft:
        task, arm, base = planned.task, planned.arm, self._bases[planned.task.name]
        with _located(f"{task.where}: task {task.name!r}"):
            project = base.project()
        options: JobOptions = {**task.options, **arm.options, "repo": base.root, "seed": planned.seed}
        with _located(f"{arm.where}: arm {arm.name!r} on task {task.name!r}"):
            if not find(arm.strategy).may_write:
                raise CouncilError(f"{arm.strategy} writes no patch to check. Use solo or compete.")
            return draft_job(self._producer, arm.strategy, task.text, options, project=project)

    def _score_task(self, task: SuiteTask) -> list[tuple[str, TrialResult | None]]:
        own = [each for each in self._plan if each.task is task]
        return [(each.key, self._score(each, self._trials[each.key])) for each in own]

    def _score(self, planned: _Planned, trial: Trial) -> TrialResult | None:
        task, offer = planned.task, trial.offer
        if offer is None:
            if trial.hindrance not in (None, OUT_OF_TOKENS):
                self._warnings[f"Not counted ({planned}): {trial.hindrance}"] = None
            return None
        with _located(f"{task.where}: task {task.name!r}"):
            passed = self._scorers[task.name].passed([offer.winner or UNCHANGED, *offer.candidates.values()])
        if None in passed:
            self._warnings[f"Not counted ({planned}): the workers failed to run a hidden check."] = None
            return None
        return TrialResult(
            task=task.name,
            arm=planned.arm.name,
            repeat=planned.repeat,
            job=trial.jobs[-1].id,
            solved=bool(offer.winner and passed[0]),
            decided_by=offer.decided_by,
            candidates=dict(zip(offer.candidates, map(bool, passed[1:]), strict=True)),
            usage=offer.usage,
            seconds=sum(job.seconds for job in trial.jobs),
        )


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except CouncilError as error:
        raise CouncilError(f"{where}: {error}", error.exit_code) from error
