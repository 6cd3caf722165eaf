"""The write-ahead log of the embedded databases, which is never checkpointed while anyone may write."""

import secrets
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from trigpoint_server.core import sqlite
from trigpoint_server.core.sqlite import LOG_LIMIT_BYTES, SqliteConnection


@pytest.fixture
def file(tmp_path):
    return tmp_path / "notes.db"


@pytest.fixture
def connection(file):
    with closing(SqliteConnection(file)) as connection:
        connection.execute("CREATE TABLE notes (text)")
        yield connection


def write(connection, text):
    connection.execute("INSERT INTO notes VALUES (?)", [text])
    connection.commit()


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
def test_neither_the_database_nor_the_broker_lets_sqlite_checkpoint_by_itself(site):
    with site.installation.broker.celery.connection_for_write() as link:
        for engine in (site.installation.engine, link.default_channel.session.get_bind()):
            with engine.connect() as connection:
                assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
                assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0


def test_nobody_can_write_as_a_checkpoint_begins(connection, file, monkeypatch):
    connect, outcomes = sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as rival:
                try:
                    write(rival, "in the way")
                    outcomes.append("written")
                except sqlite3.OperationalError as error:
                    outcomes.append(error.sqlite_errorname)

    def connect_traced(*arguments, **options):
        traced = connect(*arguments, **options)
        traced.set_trace_callback(try_to_write)
        return traced

    monkeypatch.setattr(sqlite3, "connect", connect_traced)
    connection.set_trace_callback(try_to_write)
    write(connection, bytes(LOG_LIMIT_BYTES))
    connection.empty_log()

    assert outcomes == ["SQLITE_BUSY"] * 2


def test_the_log_stays_short(connection, file):
    for _ in range(20):
        write(connection, bytes(2**20))
        assert file.with_name("notes.db-wal").stat().st_size < LOG_LIMIT_BYTES + 2 * 2**20


def test_no_commit_is_lost_among_many_writers_and_checkpoints(connection, file, monkeypatch):
    monkeypatch.setattr(sqlite, "LOG_LIMIT_BYTES", 2**14)

    def write_many(writer):
        with closing(SqliteConnection(file)) as own:
            for number in range(40):
                write(own, f"{writer} {number} {'.' * 5000}")

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write_many, range(4)))

    assert connection.execute("SELECT count(DISTINCT text) FROM notes").fetchone() == (160,)
    assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_deleted_row_leaves_the_files_once_no_reader_is_in_the_way(connection, file, monkeypatch):
    monkeypatch.setattr(sqlite, "_PAUSE_SECONDS", 0)
    name = secrets.token_hex()
    write(connection, name)
    with closing(SqliteConnection(file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM notes").fetchall()
        connection.execute("DELETE FROM notes")
        connection.commit()
        assert not connection.empty_log()

    assert connection.empty_log()
    assert not any(name.encode() in each.read_bytes() for each in file.parent.iterdir())
