"""A worker as the supervisor starts it, with a socket between them as its standard input."""

import os
import select
import sys
import threading
from contextlib import suppress


def _stay_in_touch() -> None:
    """Sends a pulse each second, and ends with the supervisor, so that no worker is orphaned."""
    supervisor = sys.stdin.fileno()
    with suppress(OSError):
        while not select.select([supervisor], [], [], 1)[0]:
            os.write(supervisor, b".")
    # At once: a training may have an hour to go, and its lease will hand it to the next worker.
    os._exit(0)


def _work() -> None:
    """Imports here, since they take seconds, and the pulse must not wait for them."""
    from trigpoint_server.core.broker import Queue
    from trigpoint_server.core.logs import log_as_json
    from trigpoint_server.core.settings import Settings
    from trigpoint_server.installation import Installation

    settings = Settings()
    log_as_json(settings.log_level)

    from trigpoint_worker.consumer import consume

    consume(Installation(settings), Queue(sys.argv[1]))


threading.Thread(target=_stay_in_touch, daemon=True).start()
_work()
