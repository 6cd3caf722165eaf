"""Filling an empty installation from a backup, in one transaction. The file is not trusted."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from alembic import command
from pydantic import ValidationError
from sqlalchemy import Connection, Table, delete, inspect, select

from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.audit.events import record
from trigpoint_server.backup import archive
from trigpoint_server.backup import tables as rows
from trigpoint_server.backup import tables as schema
from trigpoint_server.backup.create import BackupSummary
from trigpoint_server.cases import workflow
from trigpoint_server.cases.protocol_versions import update_built_in_protocols
from trigpoint_server.core.database import alembic_config, is_sqlite, known_revisions, schema_transaction
from trigpoint_server.core.permissions import OPERATOR
from trigpoint_server.core.store import Store
from trigpoint_server.erasure.erasures import replay_erasures
from trigpoint_server.erasure.ledger import Ledger, LedgerEntry
from trigpoint_server.installation import Installation
from trigpoint_server.models.base import Base
from trigpoint_server.models.releases import Release, ReleaseState

_ALEMBICS = "alembic_version"
_LARGEST_MANIFEST = 2**20


def restore(
    installation: Installation, source: Path, progress: Progress, erasures: str | None = None
) -> BackupSummary:
    """A failure leaves no row behind. Files that it has stored stay, since the store may be shared.

    `erasures` is a copy of the ledger of the installation that made the backup.
    """
    if erasures and not Ledger(erasures).exists():
        raise InputError(f"{erasures}: there is no such folder. Nothing was restored")
    with source.open("rb") as file, TemporaryDirectory(dir=installation.incoming) as scratch:
        copy = Path(scratch, "member")
        try:
            with schema_transaction(installation.engine) as connection:
                members = _members(file, copy, progress)
                manifest = _manifest(connection, next(members, ("", ""))[0], copy)
                since = _erasures_since(installation, manifest, erasures, progress)
                contents = _restore(connection, installation.store, manifest, members, copy)
        except InputError as error:
            raise InputError(f"{source}: {error}. Nothing was restored") from None
    with installation.transaction() as session:
        record(session, OPERATOR, "backup.restored", rows=contents.rows, files=contents.files)
        update_built_in_protocols(session)
    return replace(contents, erased_again=tuple(replay_erasures(installation, since)))


def _erasures_since(
    installation: Installation, manifest: archive.Manifest, given: str | None, progress: Progress
) -> list[LedgerEntry]:
    """The file is not trusted, so the place that it names is read only if that is a folder, or our own."""
    named = manifest.erasures
    may_read = named and (Path(named).is_absolute() or named == Ledger.of(installation.settings).url)
    if (url := given or (may_read and named)) and Ledger(url).exists():
        return list(Ledger(url).entries())
    progress.warn(
        "The record of later erasures was not found, so patients who were erased after this backup are back. "
        "Erase them again, or restore anew with --erasures and a copy of the folder 'erasures'."
    )
    return []


def restore_files(installation: Installation, source: Path, progress: Progress) -> BackupSummary:
    """Puts back the files that are damaged or gone. No row comes back, so erased files stay erased."""
    store, mended = installation.store, set()
    with installation.engine.connect() as connection:
        named = schema.referenced_files(connection)
    checking, reading = progress.split(1, 1)
    store.create()
    wanted = {each for each in checking.over(sorted(named), "Checking files") if not store.is_whole(each)}
    with source.open("rb") as file, TemporaryDirectory(dir=installation.incoming) as scratch:
        copy = Path(scratch, "member")
        try:
            for _, checksum in _members(file, copy, reading):
                if checksum in wanted:
                    mended.add(store.put(copy))
                if mended == wanted:
                    break
        except InputError as error:
            raise InputError(f"{source}: {error}. {len(mended)} files were restored") from None
    with installation.transaction() as session:
        record(session, OPERATOR, "backup.files_restored", files=len(mended))
        if mended:
            # Their predictions may have failed for want of these files.
            active = select(Release.project_id).where(Release.state == ReleaseState.ACTIVE)
            for project_id in sorted(session.scalars(active)):
                workflow.apply_new_release(session, project_id)
    return BackupSummary(0, len(mended), sorted(wanted - mended))


def _members(file: IO[bytes], copy: Path, progress: Progress) -> Iterator[tuple[str, str]]:
    # A pipe has no size.
    size = os.fstat(file.fileno()).st_size if file.seekable() else 0
    for member in archive.read_archive(file, copy):
        progress.report(file.tell() / size if size else 0, "Restoring")
        yield member


def _restore(
    connection: Connection,
    store: Store,
    manifest: archive.Manifest,
    members: Iterator[tuple[str, str]],
    copy: Path,
) -> BackupSummary:
    tables = _start_anew(connection, manifest.revision)
    waiting = {f"tables/{table.name}.jsonl": table for table in tables}
    row_count, files = 0, set()
    with schema.deferred_foreign_keys(connection, tables):
        for name, checksum in members:
            if name in waiting:
                with copy.open("rb") as lines:
                    row_count += rows.load_table(connection, waiting.pop(name), lines)
            elif name == f"files/{checksum}":
                files.add(store.put(copy))
            elif name.startswith("files/"):
                raise InputError(f"is damaged: {name!r} does not match its checksum")
            else:
                raise InputError(f"is damaged: {name!r} has no place in it")
        if waiting:
            raise InputError(f"is damaged: it lacks {', '.join(waiting)}")

    # Before the migrations, which may add rows, and after them, since they may make a table anew.
    schema.continue_ids(connection, tables, manifest.last_ids)
    command.upgrade(alembic_config(connection), "head")
    schema.continue_ids(connection, Base.metadata.tables.values(), manifest.last_ids)
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"ANALYZE {', '.join(Base.metadata.tables)}")
    try:
        lacking = sorted(schema.referenced_files(connection) - files)
    except (AttributeError, TypeError):
        raise InputError("is damaged: a release's files are not a list of checksums") from None
    return BackupSummary(row_count, len(files), lacking)


def _manifest(connection: Connection, name: str, content: Path) -> archive.Manifest:
    if name != archive.MANIFEST or content.stat().st_size > _LARGEST_MANIFEST:
        raise InputError("is no backup of Trigpoint's")
    try:
        manifest = archive.Manifest.model_validate_json(content.read_bytes())
    except ValidationError:
        raise InputError("has a manifest that is damaged, or from a newer Trigpoint") from None
    if manifest.revision not in known_revisions(connection):
        raise InputError(f"comes from a newer Trigpoint: its schema is {manifest.revision!r}")
    return manifest


def _start_anew(connection: Connection, revision: str) -> list[Table]:
    """Puts the empty tables of that revision in place of today's. Another program's are left alone."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(Base.metadata.tables)}")
    if not schema.is_empty(connection):
        raise InputError(
            "this installation has accounts or projects already; "
            "name a new one with TRIGPOINT_HOME or TRIGPOINT_DATABASE_URL"
        )
    schema.reflect(connection, [*Base.metadata.tables, _ALEMBICS]).drop_all(connection)
    others = {*inspect(connection).get_table_names(), _ALEMBICS}
    command.upgrade(alembic_config(connection), revision)
    tables = list(
        schema.reflect(connection, set(inspect(connection).get_table_names()) - others).tables.values()
    )
    for table in tables:
        # A migration may have put rows there, which the backup has too.
        connection.execute(delete(table))
    return tables
