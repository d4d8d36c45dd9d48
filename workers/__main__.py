"""The worker that a command brings along when there is no fleet. It leaves when idle."""

import argparse
import os
import time

from council.config.schema import Settings
from council.embedded.processes import idle_seconds
from council.embedded.worker import retire
from council.errors import CouncilError
from workers.app import serve
from workers.runtime import Runtime

SLOTS = 64


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--pool", required=True)
    parser.add_argument("--settings", required=True, type=Settings.model_validate_json)
    arguments = parser.parse_args()
    pool = arguments.pool
    last_busy = time.monotonic()

    def is_idle(runtime: Runtime) -> bool:
        nonlocal last_busy
        try:
            if runtime.active_leases or runtime.services.store.fleet.has_live_jobs(pool):
                last_busy = time.monotonic()
        except CouncilError:
            pass  # With Redis gone there is nothing to do, and `wait` brings back both.
        return time.monotonic() - last_busy > idle_seconds()

    url = os.environ["COUNCIL_REDIS_URL"]
    serve(arguments.settings, url, pool, SLOTS, lambda runtime: retire(pool, lambda: is_idle(runtime)))


if __name__ == "__main__":
    main()
