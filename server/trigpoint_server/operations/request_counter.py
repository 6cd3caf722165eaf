import threading
from collections import Counter

from sqlalchemy.dialects import postgresql, sqlite

from trigpoint_server.installation import Installation
from trigpoint_server.models.monitoring import RequestCount

# JOINED: Requests, counted in each web process and added up in the database.
#
# A scrape reaches whichever process the load balancer picks, so each must answer for all.


BOUNDS_MS = (10, 25, 50, 100, 150, 250, 500, 1000, 2500, 10_000)
_UNBOUNDED = 2**31 - 1

_Bar = tuple[str, int, int]


class RequestCounter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: Counter[_Bar] = Counter()
        self._microseconds: Counter[_Bar] = Counter()

    def count(self, route: str, status: int, seconds: float) -> None:
        bar = route, status, next((bound for bound in BOUNDS_MS if seconds * 1000 <= bound), _UNBOUNDED)
        with self._lock:
            self._requests[bar] += 1
            self._microseconds[bar] += round(seconds * 1e6)

    def save(self, installation: Installation) -> None:
        """What cannot be saved is kept for the next time."""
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


def _add(installation: Installation, requests: Counter[_Bar], microseconds: Counter[_Bar]) -> None:
    is_sqlite = installation.engine.dialect.name == "sqlite"
    insert = sqlite.insert(RequestCount) if is_sqlite else postgresql.insert(RequestCount)
    sums = {name: insert.table.c[name] + insert.excluded[name] for name in ("requests", "microseconds")}
    # In one order, so that two processes cannot deadlock.
    rows = [(*bar, requests[bar], microseconds[bar]) for bar in sorted(requests)]
    with installation.transaction() as session:
        session.execute(
            insert.values(rows).on_conflict_do_update(index_elements=insert.table.primary_key, set_=sums)
        )
