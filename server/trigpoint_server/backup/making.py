"""Taking a backup while the service runs.

The rows come from one snapshot. A file is stored before its row and never changed, so the files that are
in the store after that snapshot include all that it names.
"""

import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from sqlalchemy import Connection, Engine

from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.accounts.actor import OPERATOR
from trigpoint_server.audit.service import record
from trigpoint_server.backup import archive, rows, schema
from trigpoint_server.database import is_sqlite, revision_of
from trigpoint_server.disk import replace_durably
from trigpoint_server.installation import Installation
from trigpoint_server.store import Store
from trigpoint_server.tables import Base


@dataclass(frozen=True)
class Contents:
    rows: int
    files: int
    lacking: list[str]
    """The files that rows name, and that were damaged or gone."""


def back_up(installation: Installation, target: Path, progress: Progress) -> Contents:
    if not target.parent.is_dir():
        raise InputError(f"{target}: its folder does not exist")
    if target.exists() and not (
        target.is_file() and (not target.stat().st_size or archive.is_backup(target))
    ):
        raise InputError(f"{target}: is there already and is no backup, so it is not replaced")
    for_rows, for_files = progress.split(1, 4)
    with (
        replace_durably(target.with_name(f".{secrets.token_hex(8)}.unfinished-backup"), target) as draft,
        open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out,
        archive.writing(out, target.parent) as writer,
    ):
        with _snapshot(installation.engine) as connection:
            row_count = _add_tables(connection, writer, target.parent, for_rows)
            named = schema.named_files(connection)
        files = _add_files(installation.store, writer, for_files)
    contents = Contents(row_count, len(files), sorted(named - files))
    with installation.transaction() as session:
        record(session, OPERATOR, "backup.made", rows=contents.rows, files=contents.files)
    return contents


@contextmanager
def _snapshot(engine: Engine) -> Iterator[Connection]:
    """It holds up no writer."""
    with engine.connect() as connection:
        if is_sqlite(engine):
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def _add_tables(connection: Connection, writer: archive.Writer, scratch: Path, progress: Progress) -> int:
    revision = revision_of(connection)
    assert revision
    tables = list(schema.reflect(connection, sorted(Base.metadata.tables)).tables.values())
    manifest = archive.Manifest(format=1, revision=revision, last_ids=schema.last_ids(connection, tables))
    writer.add(archive.MANIFEST, io.BytesIO(manifest.model_dump_json(indent=1).encode()))
    count = 0
    for table in progress.over(tables, "Copying rows"):
        with TemporaryFile(dir=scratch) as lines:
            count += rows.dump(connection, table, lines)
            writer.add(f"tables/{table.name}.jsonl", lines)
    return count


def _add_files(store: Store, writer: archive.Writer, progress: Progress) -> set[str]:
    added = set()
    for checksum in progress.over(list(store.checksums()), "Copying files"):
        with store.local_path(checksum) as path, suppress(FileNotFoundError), path.open("rb") as file:
            if writer.add(f"files/{checksum}", file, expected=checksum):
                added.add(checksum)
    return added
