"""Connecting to the database, and bringing its schema up to date."""

import sqlite3
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event

from trigpoint_ml.errors import InputError

SQLITE_PATIENCE_SECONDS = 30


def connect(url: str | URL) -> Engine:
    # Parameters hold patients' names, which must stay out of logged errors.
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=40)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    """The driver begins a transaction at the first write, so reads see what PostgreSQL's default shows."""
    for pragma in (
        f"busy_timeout = {SQLITE_PATIENCE_SECONDS * 1000}",
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("trigpoint_migrations")).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            # The driver would commit each CREATE alone, and an interrupted migration would be left half done.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise InputError(f"the database belongs to a newer Trigpoint: {error}") from error
