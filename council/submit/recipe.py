"""The one interface through which a strategy, a preset, a flow and a task list become a job."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from council.config.schema import Settings
from council.options import JobOptions
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.roster import Member
from council.strategy.definition import Strategy, find
from council.submit.members import Brief, Lineup, in_place_of, line_up, without_stale_weights
from council.submit.project import snapshot


@dataclass(frozen=True)
class Recipe:
    """How to make a job of one strategy. One that needs more than parameters overrides what differs."""

    name: str
    strategy: Strategy[Any]

    @classmethod
    def read(cls, name: str, options: JobOptions, cwd: Path, project: Path | None) -> Self:
        """Find the strategy, and read any file that it is described by."""
        return cls(name, find(name))

    @property
    def keeps_roster(self) -> bool:
        """Whether a follow-up has the earlier job's members and judges."""
        return True

    def task(self, given: str) -> str:
        return given

    def config_folder(self, producer: Producer) -> AbstractContextManager[Path | None]:
        """Where the repository's settings and rosters are read from, if not from the checkout."""
        return nullcontext()

    def with_repository(
        self, spec: JobSpec, producer: Producer, root: Path, settings: Settings, options: JobOptions
    ) -> JobSpec:
        """The new job, with a snapshot that is taken now."""
        if not self.strategy.may_write:  # Members that only read need nothing installed, unless asked.
            settings = settings.model_copy(update={"setup": options.get("setup")})
        return spec.model_copy(
            update={"project": snapshot(producer, root, settings, options.get("ref")).project}
        )

    def line_up(self, brief: Brief) -> Lineup:
        return line_up(self.strategy, brief)

    @staticmethod
    def complete(spec: JobSpec, options: JobOptions, root: Path | None) -> JobSpec:
        """The new job, with whatever else this strategy's jobs need."""
        return spec

    @staticmethod
    def judges_to_inherit(spec: JobSpec) -> tuple[Member, ...]:
        """The judges that a follow-up of this job keeps."""
        return spec.judges

    @staticmethod
    def with_judges(spec: JobSpec, judges: Sequence[Member]) -> JobSpec:
        """The job with these judges in place of its own, for a replay."""
        panel = in_place_of(spec.judges[0], judges)
        return spec.model_copy(update={"judges": panel, "params": without_stale_weights(spec.params, panel)})
