"""A worker as the supervisor starts it. It ends when its standard input does, and so is never orphaned."""

import os
import sys
import threading

from trigpoint_server.installation import Installation
from trigpoint_server.jobs.tables import Queue
from trigpoint_server.operations.logs import log_as_json
from trigpoint_server.settings import Settings


def _exit_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)
    # At once: a training may have an hour to go, and its lease will hand it to the next worker.
    os._exit(0)


threading.Thread(target=_exit_with_supervisor, daemon=True).start()
settings = Settings()
log_as_json(settings.log_level)

from trigpoint_worker.consumer import consume  # noqa: E402 (it takes seconds to load)

consume(Installation(settings), Queue(sys.argv[1]))
