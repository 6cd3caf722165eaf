"""One Trigpoint: a database, a store and a broker."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from filelock import FileLock
from sqlalchemy import URL, Engine, select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_server.core.broker import Broker
from trigpoint_server.core.database import connect, migrate
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.settings import Settings
from trigpoint_server.core.store import DamagedFileError, Store
from trigpoint_server.core.transient_errors import transient_cause
from trigpoint_server.models.base import now
from trigpoint_server.models.images import Image
from trigpoint_server.models.jobs import Job, JobKind
from trigpoint_server.models.releases import Release

log = logging.getLogger(__name__)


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
            self.broker.send([(job.kind.queue, job.id) for job in take_outbox(session)])


def take_outbox(session: Session) -> list[Job]:
    outbox: list[Job] = session.info.pop("outbox", [])
    return outbox


# JOINED: Work that an erasure pulls the rows out from under.
#
# A transaction sees what others commit, so a case that it has read can lose its reviews, its image or its own
# row at any moment. Every reader would need a check at every step, so the failure is explained here instead.


class InterruptedByErasureError(ConflictError):
    """Its cause is the error that the work met."""


@contextmanager
def explaining_erasures(engine: Engine) -> Iterator[None]:
    """An unforeseen error becomes a conflict, if an erasure ran during the block."""
    began = now()
    try:
        yield
    except Exception as error:
        is_foreseen = isinstance(error, InputError) and not isinstance(error, DamagedFileError)
        if is_foreseen or transient_cause(error) or not _has_erased_since(engine, began):
            raise
        log.info("An erasure interrupted other work.", exc_info=error)
        raise InterruptedByErasureError("a patient was being erased at that moment; try again") from error


def _has_erased_since(engine: Engine, moment: datetime) -> bool:
    begun = select(Job.id).where(Job.kind == JobKind.ERASE, Job.attempts > 0)
    since = begun.where(Job.finished_at.is_(None) | (Job.finished_at >= moment))
    with engine.connect() as connection:
        return connection.scalar(since.limit(1)) is not None
