"""What a job that starts from a candidate takes over from that candidate's job."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from council.config.schema import Settings
from council.errors import CouncilError
from council.options import OPTIONS, JobOptions
from council.producer.candidates import chosen_patch, resolve_candidate
from council.producer.producer import Producer
from council.records.ballot import Debrief
from council.records.job import JobSpec
from council.records.models import join_harness
from council.records.project import Patch, Project
from council.records.result import Job, Leg
from council.records.roster import Member
from council.repo.locate import find_root
from council.strategy.debriefing import debrief_of
from council.submit.project import with_settings
from council.submit.recipes import recipe_type

_BRIDGE = (
    "A change for the task above was already made, and the repository's files start with it. "
    "Build on it, and do what this follow-up asks, which wins where the two disagree:"
)


@dataclass(frozen=True)
class Earlier:
    """The job that `--from` names, and the candidate's patch."""

    spec: JobSpec
    project: Project
    patch: Patch
    debrief: Debrief

    @classmethod
    def named(cls, producer: Producer, candidate: str) -> "Earlier":
        job_id, leg_id = resolve_candidate(producer, candidate)
        patch = chosen_patch(producer, job_id, leg_id, pick_with=f"--from {job_id}:LEG")
        spec = producer.store.jobs.spec(job_id)
        assert spec.project, "only a job with a repository has a patch"
        return cls(
            spec,
            spec.project,
            patch,
            debrief_of(patch, _contest(producer.store.jobs.get(job_id), patch) if spec.judges else ()),
        )

    def task(self, follow_up: str) -> str:
        return f"{self.spec.task.rstrip()}\n\n{_BRIDGE}\n\n{follow_up}"

    def options(self, given: JobOptions) -> JobOptions:
        """The given options, filled in with how the earlier job was judged and verified."""
        for name in filter(given.get, ("ref", "copy")):
            raise CouncilError(f"--from keeps the snapshot of job {self.spec.id}, so leave out --{name}.")
        checkout = Path(self.project.checkout)
        stored = dict(self.spec) | dict(self.spec.limits) | dict(self.project)
        inherited = {name: stored[name] or None for name, option in OPTIONS.items() if option.inherited}
        inherited["repo"] = checkout if find_root(checkout) == checkout else "."
        inherited["judge"] = [
            join_harness(each.harness, each.model, metered=each.metered)
            for each in self.spec.judges
            if each.model
        ]
        return cast(JobOptions, inherited | {k: v for k, v in given.items() if v not in (None, [], ())})

    def members(self, given: JobOptions) -> tuple[Member, ...]:
        """The earlier job's, or no one if the options name others."""
        return () if given.get("models") or given.get("team") else self.spec.members

    def judges(self, given: JobOptions) -> tuple[Member, ...]:
        """The earlier job's, with their chains and instructions, or no one if the options name others."""
        return () if given.get("judge") else recipe_type(self.spec.strategy).judges_to_inherit(self.spec)

    def continued_by(self, spec: JobSpec, root: Path, settings: Settings) -> JobSpec:
        """The new job, on the earlier one's snapshot and starting from the candidate."""
        history = self.project.history if settings.history else None
        project = with_settings(self.project, settings, checkout=str(root), history=history)
        update = {"project": project, "start": self.patch, "follows": self.spec.id, "debrief": self.debrief}
        return spec.model_copy(update=update)


def _contest(job: Job, patch: Patch) -> Sequence[Leg]:
    """The legs among which this patch was chosen: in a flow or a list, those of its phase or task."""
    if not (job.phases or job.tasks):
        return job.legs
    subject = next((leg.id.partition("/")[0] for leg in job.legs if leg.answer == patch.text), None)
    return [leg for leg in job.legs if leg.id.partition("/")[0] == subject]
