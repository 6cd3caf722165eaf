"""One Trigpoint: a database, a store and a broker."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from sqlalchemy import URL, select
from sqlalchemy.orm import Session

from trigpoint_server.core.broker import Broker
from trigpoint_server.core.database import connect, migrate
from trigpoint_server.core.settings import Settings
from trigpoint_server.core.store import Store
from trigpoint_server.jobs.interruptions import explaining_erasures
from trigpoint_server.models.images import Image
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.releases import Release


class Installation:
    def __init__(self, settings: Settings) -> None:
        """Creates or migrates whatever needs it."""
        self.settings = settings
        home = settings.home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.incoming = home / "incoming"
        self.incoming.mkdir(exist_ok=True)
        self.dicom_port: int | None = None
        """Where this process takes C-STORE, if it does."""

        self.engine = connect(
            settings.database_url or URL.create("sqlite", database=str(home / "trigpoint.db"))
        )
        self.store = Store(settings.store_url or str(home / "store"), self.incoming)
        with FileLock(home / "starting.lock"):
            migrate(self.engine)
            self.broker = Broker(settings.broker_url, home)
        with self.engine.connect() as connection:
            has_files = any(connection.scalar(select(each.id).limit(1)) for each in (Image, Release))
        # Otherwise a missing folder is an outage, and a new one would hide it.
        if not has_files:
            self.store.create()

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits at its end. Workers hear of new jobs only once their rows can be seen."""
        with explaining_erasures(self.engine), Session(self.engine, expire_on_commit=False) as session:
            yield session
            session.commit()
            self.broker.send(take_outbox(session))


def take_outbox(session: Session) -> list[Job]:
    outbox: list[Job] = session.info.pop("outbox", [])
    return outbox
