"""One run of a suite: check everything, try what is left to try, score, and report."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from council.errors import CouncilError
from council.evaluation.bases import Base
from council.evaluation.figures import EvalReport, TrialResult, compare
from council.evaluation.notebook import Notebook, Trial, digest, open_notebook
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
        """The hidden check is no part of it, so correcting that repeats no trial."""
        arm = self.arm
        return digest([self.task.as_members_see_it, arm.name, arm.strategy, arm.options, self.seed])

    def __str__(self) -> str:
        return f"{self.task.name}, {self.arm.name}" + (f", repeat {self.repeat}" if self.repeat > 1 else "")


def run_suite(
    producer: Producer, suite: Suite, *, name: str, budget_tokens: int, rescore: bool, show: Show
) -> EvalReport:
    with (
        open_notebook(suite.path, name) as notebook,
        tempfile.TemporaryDirectory(prefix="council-") as scratch,
    ):
        run = _Run(producer, suite, notebook, Trials(producer, notebook, budget_tokens, show), Path(scratch))
        return run.report(budget_tokens, try_the_rest=not rescore)


class _Run:
    def __init__(
        self, producer: Producer, suite: Suite, notebook: Notebook, trials: Trials, scratch: Path
    ) -> None:
        self._producer, self._suite, self._trials = producer, suite, trials
        self._bases = {task.name: Base(producer, notebook, suite, task, scratch) for task in suite.tasks}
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

    def report(self, budget_tokens: int, *, try_the_rest: bool) -> EvalReport:
        self._trials.resume()
        to_try = [each for each in self._plan if try_the_rest and not self._trials[each.key].offer]
        for planned in {(each.task.name, each.arm.name): each for each in to_try}.values():
            self._draft(planned)
        self._try_hidden_checks()
        for planned in to_try:
            if not self._try(planned):
                self._warnings[OUT_OF_TOKENS] = None
                break
        results = [result for each in self._plan if (result := self._score(each, self._trials[each.key]))]
        return EvalReport(
            complete=len(results) == len(self._plan),
            arms=tuple(compare(results, [arm.name for arm in self._suite.arms])),
            trials=tuple(results),
            planned=len(self._plan),
            spent=self._trials.spent,
            budget_tokens=budget_tokens,
            warnings=tuple(self._warnings),
        )

    def _try_hidden_checks(self) -> None:
        for task in self._suite.tasks:
            with _located(f"{task.where}: task {task.name!r}"):
                [passes] = self._scorers[task.name].passed([UNCHANGED])
            if passes:
                warning = f"The hidden check of {task.name} passes on the base, so it shows nothing solved."
                self._producer.notify(f"warning: {warning}")
                self._warnings[warning] = None

    def _try(self, planned: _Planned) -> bool:
        draft = self._draft(planned)
        assert draft.spec.project
        self._bases[planned.task.name].freeze(draft.spec.project)
        self._producer.notify(f"Trial {self._plan.index(planned) + 1} of {len(self._plan)}: {planned}")
        return self._trials.run(planned.key, draft)

    def _draft(self, planned: _Planned) -> Draft:
        task, arm, base = planned.task, planned.arm, self._bases[planned.task.name]
        with _located(f"{task.where}: task {task.name!r}"):
            project = base.project()
        options: JobOptions = {**task.options, **arm.options, "repo": base.root, "seed": planned.seed}
        with _located(f"{arm.where}: arm {arm.name!r} on task {task.name!r}"):
            if find(arm.strategy).code == "never":
                raise CouncilError(f"{arm.strategy} writes no patch to check. Use solo or compete.")
            return draft_job(self._producer, arm.strategy, task.text, options, project=project)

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
