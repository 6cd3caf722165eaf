"""Which workers are alive. Each worker marks itself as alive in the database, whatever the broker is."""

import os
import socket
from collections import Counter
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from trigpoint_server.core.broker import Queue
from trigpoint_server.installation import Installation
from trigpoint_server.models.base import now
from trigpoint_server.models.monitoring import Worker

MARK_ALIVE_EVERY = timedelta(seconds=10)
_DEAD_AFTER = timedelta(seconds=35)


def mark_alive(installation: Installation, queue: Queue) -> None:
    with installation.transaction() as session:
        session.merge(Worker(host=socket.gethostname(), process=os.getpid(), queue=queue, seen_at=now()))
    with installation.transaction() as session:
        session.execute(delete(Worker).where(Worker.seen_at < now() - timedelta(hours=1)))


def count_live_workers(session: Session, host: str | None = None) -> Counter[Queue]:
    """Ignores a time far in the future, which was recorded before the clock was set back."""
    alive = select(Worker.queue).where(Worker.seen_at.between(now() - _DEAD_AFTER, now() + _DEAD_AFTER))
    return Counter(session.scalars(alive.where(Worker.host == host) if host else alive))
