"""A worker's part in giving space back: the `keep` setting, and its copies of deleted snapshots."""

import logging
import time

from council.cleanup import delete_jobs, drop_orphaned_caches
from council.config.schema import parse_age
from council.errors import CouncilError
from council.records.job import FLEET
from council.store.connection import StoreUnavailable
from workers.services import Services

log = logging.getLogger(__name__)

LOOK_SECONDS = 600
RETRY_SECONDS = 1


def expire_for_ever(services: Services) -> None:
    keep = parse_age(services.settings.keep) if services.settings.keep else None
    pause = min(LOOK_SECONDS, keep.total_seconds()) if keep else LOOK_SECONDS
    embedded = services.pool != FLEET
    while True:
        try:
            if keep and (deleted := delete_jobs(services.store, keep, embedded=embedded, routine=True)):
                log.info("Deleted %d old jobs", len(deleted), extra={"action": "jobs_expired"})
            drop_orphaned_caches(services.store)  # Their jobs may have been deleted from another machine.
        except StoreUnavailable:
            time.sleep(RETRY_SECONDS)
            continue
        except (CouncilError, OSError) as error:
            log.warning("Could not delete old jobs: %s", error, extra={"action": "tidy_failed"})
        time.sleep(max(pause, RETRY_SECONDS))
