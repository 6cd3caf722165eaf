"""A worker process. The supervisor starts it, with a socket between the two as its standard input."""

import os
import select
import sys
import threading
from contextlib import suppress


def _send_pulses() -> None:
    """Sends a pulse each second, and ends with the supervisor, so that no worker is orphaned."""
    supervisor = sys.stdin.fileno()
    with suppress(OSError):
        while not select.select([supervisor], [], [], 1)[0]:
            os.write(supervisor, b".")
    # Exit at once: a training may have an hour to go, and the next worker will resume it.
    os._exit(0)


def _main() -> None:
    """The imports are here because they take seconds, and the pulse must not wait for them."""
    from trigpoint_server.core.broker import Queue
    from trigpoint_server.core.logs import log_as_json
    from trigpoint_server.core.settings import Settings
    from trigpoint_server.installation import Installation

    settings = Settings()
    log_as_json(settings.log_level)

    from trigpoint_worker.consumer import consume

    consume(Installation(settings), Queue(sys.argv[1]))


threading.Thread(target=_send_pulses, daemon=True).start()
_main()
