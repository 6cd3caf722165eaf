"""Request times, counted in each web process and summed in the database.

A scrape reaches whichever process the load balancer picks, so each process must answer for all.
"""

import threading
from collections import Counter

from sqlalchemy.dialects import postgresql, sqlite

from trigpoint_server.core.database import is_sqlite
from trigpoint_server.installation import Installation
from trigpoint_server.models.monitoring import RequestCount

BOUNDS_MS = (10, 25, 50, 100, 150, 250, 500, 1000, 2500, 10_000)
_UNBOUNDED = 2**31 - 1

_Bucket = tuple[str, int, int]
"""A route, a status and an upper bound in milliseconds."""


class RequestCounter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: Counter[_Bucket] = Counter()
        self._microseconds: Counter[_Bucket] = Counter()

    def count(self, route: str, status: int, seconds: float) -> None:
        bucket = route, status, next((bound for bound in BOUNDS_MS if seconds * 1000 <= bound), _UNBOUNDED)
        with self._lock:
            self._requests[bucket] += 1
            self._microseconds[bucket] += round(seconds * 1e6)

    def save(self, installation: Installation) -> None:
        """Counts that cannot be saved are kept for the next call."""
        with self._lock:
            requests, microseconds = self._requests, self._microseconds
            self._requests, self._microseconds = Counter(), Counter()
        try:
            if requests:
                _add(installation, requests, microseconds)
        except Exception:
            with self._lock:
                self._requests.update(requests)
                self._microseconds.update(microseconds)
            raise


def _add(installation: Installation, requests: Counter[_Bucket], microseconds: Counter[_Bucket]) -> None:
    insert = (sqlite if is_sqlite(installation.engine) else postgresql).insert(RequestCount)
    sums = {name: insert.table.c[name] + insert.excluded[name] for name in ("requests", "microseconds")}
    # The rows are sorted, so that two processes cannot deadlock.
    rows = [(*bucket, requests[bucket], microseconds[bucket]) for bucket in sorted(requests)]
    with installation.transaction() as session:
        session.execute(
            insert.values(rows).on_conflict_do_update(index_elements=insert.table.primary_key, set_=sums)
        )
