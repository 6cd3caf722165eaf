"""Whether each part works. A check says what it found, or raises `FaultError`; none needs another to pass."""

import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, select
from sqlalchemy.orm import Session

from trigpoint_server.database import connect, known_revisions, revision_of
from trigpoint_server.deliveries.sealing import is_readable
from trigpoint_server.jobs.broker import Broker
from trigpoint_server.jobs.tables import Queue
from trigpoint_server.operations.presence import workers_alive
from trigpoint_server.settings import Settings
from trigpoint_server.store import Store
from trigpoint_server.tables import Destination, Image

LEAST_FREE_BYTES = 2 * 10**9


class FaultError(Exception):
    def __init__(self, found: str, mend: str) -> None:
        self.found, self.mend = found, mend


class NoDatabaseError(FaultError):
    """It stands in the way of other checks too."""


@contextmanager
def mending(advice: str, fault: type[FaultError] = FaultError) -> Iterator[None]:
    try:
        yield
    except FaultError:
        raise
    except ImportError as error:
        raise fault(str(error), "run pip install 'trigpoint[postgresql,s3]'") from error
    except Exception as error:  # Each driver has errors of its own.
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        raise fault(cause or type(error).__name__, advice) from error


def database(settings: Settings) -> str:
    with _session(settings) as session:
        dialect = session.connection().dialect
        return f"{dialect.name} {'.'.join(map(str, dialect.server_version_info or ()))}, up to date"


def broker(settings: Settings) -> str:
    advice = "start Redis, or correct TRIGPOINT_BROKER_URL" if settings.broker_url else _about_home(settings)
    with mending(advice), Broker(settings.broker_url, settings.home).celery.connection_for_write() as link:
        link.ensure_connection(max_retries=0)
    return "Redis answers" if settings.broker_url else "embedded"


def store(settings: Settings) -> str:
    if not (settings.store_url or settings.home.is_dir()):
        raise FaultError("there is no data folder", _about_home(settings))
    advice = "correct TRIGPOINT_STORE_URL or its credentials; it must allow writing, reading and deleting"
    with mending(advice if settings.store_url else _about_home(settings)), TemporaryDirectory() as folder:
        files = Store(settings.store_url or str(settings.home / "store"))
        (probe := Path(folder, "probe")).write_bytes(secrets.token_bytes())
        checksum = files.put(probe)
        with files.local_path(checksum) as path:
            is_whole = path.read_bytes() == probe.read_bytes()
        files.delete(checksum)
        if not is_whole:
            raise FaultError("a file came back changed", advice)
        _require_newest_image(settings, files)
    return "it writes, reads and deletes"


def workers(settings: Settings) -> str:
    with _session(settings) as session:
        alive = workers_alive(session)
    if idle := [queue for queue in Queue if not alive[queue]]:
        raise FaultError(f"none for: {', '.join(idle)}", "start `trigpoint serve` or `trigpoint worker`")
    return ", ".join(f"{alive[queue]} {queue}" for queue in Queue)


def workers_here(settings: Settings) -> str:
    with _session(settings) as session:
        alive = workers_alive(session, socket.gethostname())
    if not alive:
        raise FaultError("none on this machine", "start `trigpoint worker`")
    return f"{alive.total()} on this machine"


def disk(settings: Settings) -> str:
    store_folder = (settings.store_url or "").removeprefix("file://")
    folders = [settings.home, *([Path(store_folder)] if store_folder and "://" not in store_folder else [])]
    with mending(_about_home(settings)):
        free, folder = min((shutil.disk_usage(folder).free, folder) for folder in folders)
    found = f"{free / 1e9:.1f} GB free for {folder}"
    if free < LEAST_FREE_BYTES:
        raise FaultError(found, "free some space, or move to a larger disk")
    return found


def key(settings: Settings) -> str:
    with _session(settings) as session:
        sealed = session.execute(select(Destination.name, Destination.secret)).all()
    if locked := [name for name, secret in sealed if not is_readable(settings, secret)]:
        raise FaultError(
            f"it does not open the secrets of: {', '.join(locked)}",
            "set TRIGPOINT_SECRET_KEY to the key that stored them, or save these destinations again",
        )
    return "it opens every destination's secret"


def _require_newest_image(settings: Settings, files: Store) -> None:
    """A wrong store works perfectly, and is empty."""
    try:
        with _session(settings) as session:
            newest = session.scalar(select(Image.file_checksum).order_by(Image.id.desc()).limit(1))
    except NoDatabaseError:
        return
    if newest:
        with files.local_path(newest) as path:
            if not path.is_file():
                mend = "point TRIGPOINT_STORE_URL at this database's store, or restore a backup"
                raise FaultError("it lacks the newest image's file", mend)


@contextmanager
def _session(settings: Settings) -> Iterator[Session]:
    """Creates and migrates nothing."""
    embedded = settings.home / "trigpoint.db"
    if not (settings.database_url or embedded.is_file()):
        mend = "correct TRIGPOINT_HOME, or create one with `trigpoint migrate`"
        raise NoDatabaseError(f"there is none in {settings.home}", mend)
    advice = "start PostgreSQL, or correct TRIGPOINT_DATABASE_URL"
    with mending(advice if settings.database_url else "restore a backup", NoDatabaseError):
        engine = connect(settings.database_url or URL.create("sqlite", database=str(embedded)))
        with engine.connect() as connection:
            revision, known = revision_of(connection), known_revisions(connection)
    try:
        if revision and revision not in known:
            raise NoDatabaseError("it belongs to a newer Trigpoint", "upgrade Trigpoint on this machine")
        if revision != known[0]:
            raise NoDatabaseError("its tables are out of date", "run `trigpoint migrate`")
        with Session(engine) as session:
            yield session
    finally:
        engine.dispose()


def _about_home(settings: Settings) -> str:
    return f"let this user write to {settings.home}, or correct TRIGPOINT_HOME"
