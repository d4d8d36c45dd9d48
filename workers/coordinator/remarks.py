"""What a job's commands show of the difference between a worktree and the user's checkout."""

from collections.abc import Iterator

from council.records.leg import LegRequest
from council.records.project import Project
from council.records.result import Leg
from council.strategy.baseline import BASE
from workers.coordinator.missing import missing_files, missing_service
from workers.coordinator.skips import find_skips


class Remarks:
    """Draws warnings from finished commands. The journal calls it, so all strategies warn alike."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._reasons: set[str] = set()

    def on(self, request: LegRequest, leg: Leg) -> list[str]:
        """The warnings that have not been given yet."""
        return list(self._warnings(request, leg))

    def _warnings(self, request: LegRequest, leg: Leg) -> Iterator[str]:
        if not (request.command and leg.result) or request.overlays or request.only:
            return
        is_base = request.id.endswith(BASE)
        output, project = leg.result.output, self._project
        if is_base and not leg.result.passed:
            lacks = missing_files(output, project, request.command), missing_service(output, project)
            yield from (f"`{request.command}` fails on the base. {lack}" for lack in lacks if lack)
        # A base that fails early skips nothing, and a patch may bring tests of its own.
        if is_base or leg.result.passed:
            skips = find_skips(output, leg.report)
            if skips.count and not self._reasons.issuperset(skips.reasons or [""]):
                self._reasons |= {"", *skips.reasons}
                yield skips.warning("on the base" if request.id == BASE else f"in {leg.id}", project)
