"""Taking erased files out of the store, where other images may share them."""

import time
from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import delete, select, union
from sqlalchemy.orm import Session

from trigpoint_server.core.installation import Installation
from trigpoint_server.models.base import now
from trigpoint_server.models.images import ErasedFile, Image, SupersededFile
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reports import Result
from trigpoint_server.projects import lock_project

FILE_COLUMNS = (
    Image.file_checksum,
    Image.corrected_file_checksum,
    SupersededFile.file_checksum,
    Result.file_checksum,
)
_REMEMBERED_FOR = timedelta(days=1)
_AT_ONCE = 20
PAUSE_SECONDS = 0.11
"""Between batches. SQLite's waiting writers look again each tenth of a second, and must find it free."""


def remove_erased_files(installation: Installation) -> None:
    """Safe to run at any time, and in several processes at once."""
    while remove_some_erased_files(installation):
        time.sleep(PAUSE_SECONDS)


def remove_some_erased_files(installation: Installation) -> bool:
    """Whether there were any."""
    with installation.transaction() as session:
        waiting = select(ErasedFile).where(~ErasedFile.is_removed).limit(_AT_ONCE)
        if not session.scalar(waiting):
            forgotten = ErasedFile.is_removed & (ErasedFile.created_at < now() - _REMEMBERED_FOR)
            if session.scalar(select(ErasedFile.id).where(forgotten).limit(1)):
                session.execute(delete(ErasedFile).where(forgotten))
            return False
        # So that no image comes to need a file between the look and the removal.
        for project_id in session.scalars(select(Project.id).order_by(Project.id)).all():
            lock_project(session, project_id)
        files = session.scalars(waiting).all()
        needed = _still_needed(session, [each.checksum for each in files])
        for file in files:
            if file.checksum not in needed:
                installation.store.delete(file.checksum)
            file.is_removed = True
    return True


def _still_needed(session: Session, checksums: Collection[str]) -> set[str]:
    return set(session.scalars(union(*(select(each).where(each.in_(checksums)) for each in FILE_COLUMNS))))
