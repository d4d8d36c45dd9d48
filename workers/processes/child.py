"""The program that a supervisor runs as each of its processes."""

import gc
import os
import signal
import sys
from typing import cast


def main() -> None:
    # Ctrl-C reaches every process, and during the slow imports would print a traceback in each.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(100_000)  # Those imports leave next to no garbage.
    from workers.processes.channel import Channel

    descriptor, slots, log_format, worker_id, all_slots, processes = sys.argv[1:]
    channel = Channel(int(descriptor))

    from council.config.settings import fleet_url, load_own_settings
    from council.errors import CouncilError
    from council.logs import LogFormat
    from council.records.job import FLEET
    from workers.app import serve
    from workers.lifetime import Identity

    identity = Identity(worker_id, int(all_slots), int(processes))
    try:
        settings = load_own_settings()
        url, logs = fleet_url(settings), cast(LogFormat, log_format)
        serve(settings, url, FLEET, int(slots), log_format=logs, identity=identity, cores=channel)
    except Exception as error:
        channel.report(str(error) if isinstance(error, CouncilError | OSError) else repr(error))
        if os.environ.get("COUNCIL_DEBUG"):
            raise
        os._exit(1)


if __name__ == "__main__":
    main()
