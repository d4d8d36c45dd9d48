"""From a repository's changes to a job of the `review` strategy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from council.config.presets import saved
from council.config.schema import Settings
from council.errors import CouncilError
from council.options import JobOptions
from council.paths import FILE_NAME, OVERLAY_NAME
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.roster import Member
from council.repo.base import Base
from council.repo.change import find_change
from council.routing.contexts import expected_context
from council.routing.media import tokens_of
from council.strategy.definition import find, snake_cased
from council.submit.members import Brief, Lineup, line_up, seat_members
from council.submit.project import find_repository, snapshot
from council.submit.recipe import Recipe

_CONFIG = (FILE_NAME, OVERLAY_NAME, "teams.yaml", ".council", ".claude", ".opencode")
"""All that settings and rosters are read from in a repository."""
_LEAST_CHARS, _MOST_CHARS = 2000, 200_000
"""Of a diff for one leg. Even where more would fit, a member would skim it."""


@dataclass(frozen=True)
class ReviewRecipe(Recipe):
    """A review. The change may be a stranger's, so the repository's settings come from the base."""

    base: Base

    @classmethod
    def read(cls, name: str, options: JobOptions, cwd: Path, project: Path | None) -> Self:
        if options.get("start_from"):
            raise CouncilError("--from does not go with a review. Apply that job, and review the result.")
        root = find_repository(cwd, strategy := find(name), options)
        assert root
        return cls(name, strategy, Base.find(root, options.get("base"), options.get("ref")))

    def task(self, given: str) -> str:
        focus = f" Focus:\n\n{given.strip()}" if given.strip() else ""
        return f"Review the changes since {self.base.name}.{focus}"

    @contextmanager
    def config_folder(self, producer: Producer) -> Iterator[Path]:
        if any(os.path.lexists(self.base.root / name) for name in _CONFIG):
            producer.notify(f"The repository's settings are read from {self.base.name}, not from the change.")
        with self.base.exported(_CONFIG) as folder:
            try:
                yield folder
            except CouncilError as error:
                raise CouncilError(str(error).replace(f"{folder}/", f"{self.base.name}:")) from None

    def line_up(self, brief: Brief) -> Lineup:
        members = seat_members(brief.rosters, brief.settings, "reviewer", brief.task)
        members = tuple(
            _with_shell(each) if brief.rosters.is_built_in(each.agent) else each for each in members
        )
        return line_up(self.strategy, replace(brief, members=members))

    def with_repository(
        self, spec: JobSpec, producer: Producer, root: Path, settings: Settings, options: JobOptions
    ) -> JobSpec:
        taken = snapshot(producer, root, settings, options.get("ref"))
        change = find_change(self.base, taken, producer.store.blobs)
        if not change.files:
            raise CouncilError(
                f"There is nothing to review: no file has changed since {self.base.name}. "
                "Name an earlier commit with --base REV."
            )
        count = f"{len(change.files):,} changed file{'s' if change.files[1:] else ''}"
        producer.notify(f"Reviewing {count} since {self.base.name} ({self.base.merge_base[:12]}).")
        is_given = "diff_chars" in snake_cased(options.get("params") or {})
        params = spec.params | ({} if is_given else {"diff_chars": _room(spec, settings)})
        return spec.model_copy(update={"project": taken.project, "change": change, "params": params})


def has_own_preset(root: Path | None) -> bool:
    """Whether a preset is called `review`. One that this branch brings could pass for its own review."""
    if (place := saved("preset", root).get("review")) is None:
        return False
    try:
        changed = Base.find(place.root, None, None).changed_in(".council") if place.root else []
    except CouncilError:  # With no default branch there is no such change.
        return True
    if any(place.root and place.path.is_relative_to(place.root / path) for path in changed):
        raise CouncilError(
            f"`review` is ambiguous, since this branch brings a preset of that name. To review the branch, "
            f"use `council review` or give a base. To run the preset, give its path: {place.path}."
        )
    return True


def _with_shell(member: Member) -> Member:
    return member if "bash" in member.tools else member.model_copy(update={"tools": (*member.tools, "bash")})


def _room(spec: JobSpec, settings: Settings) -> int:
    """Characters of diff for one leg: about a third of the least context, or a sixth of a member's tokens."""
    contexts = (
        expected_context(model, settings) - tokens_of(spec.attachments, model).likely
        for member in spec.members
        for model in member.models
    )
    share = settings.budget_tokens * 3 // 8 // len(spec.members) if settings.budget_tokens else _MOST_CHARS
    return max(_LEAST_CHARS, min(*contexts, share, _MOST_CHARS))
