"""How the verify command fails on the base, for a member that began before that was known."""

from council.strategy.baseline import failure_on_base
from workers.services import Services


class LateBase:
    """Asks after the base's command leg until it has finished."""

    def __init__(self, services: Services, job_id: str, leg_id: str) -> None:
        self._services, self._job_id, self._leg_id = services, job_id, leg_id
        self._failure: str | None = None

    async def failure(self) -> str:
        """How the base failed. Empty if it passed, or is still running."""
        if self._failure is None:
            self._failure = await self._services.call_store(self._read)
        return self._failure or ""

    def _read(self) -> str | None:
        legs = self._services.store.legs
        base = legs.idle_among([(self._job_id, self._leg_id)]) and legs.finished(self._job_id, self._leg_id)
        return failure_on_base(base.request.command, [base.view()]) if base else None
