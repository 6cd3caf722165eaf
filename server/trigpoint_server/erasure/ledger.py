"""The record of erasures that is kept outside the database, so that a restore cannot undo them.

An entry names rows by their id and the time at which they were made, and so says nothing of a patient.
The id alone would not do: after a restore, new rows get the ids of those that the backup lacked.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from uuid import UUID, uuid4

import fsspec
from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.types import Record
from trigpoint_server.core.disk import replace_durably
from trigpoint_server.core.settings import Settings
from trigpoint_server.core.store import StoreUnavailableError
from trigpoint_server.erasure.scope import ErasureScope, is_in
from trigpoint_server.models.base import Row
from trigpoint_server.models.images import Image, Patient

_CreationTimes = dict[int, datetime]
_README = b"Trigpoint reads this folder after a restore, to erase again the patients who are back. Keep it.\n"


class LedgerEntry(Record):
    id: UUID
    project_id: int
    patients: _CreationTimes
    images: _CreationTimes
    corrected: _CreationTimes

    @classmethod
    def of(cls, session: Session, entry_id: UUID, scope: ErasureScope) -> "Entry":
        return cls(
            id=entry_id,
            project_id=scope.project_id,
            patients=_marks(session, Patient, scope.patients),
            images=_marks(session, Image, scope.images),
            corrected=_marks(session, Image, scope.corrected),
        )

    def scope_now(self, session: Session) -> ErasureScope:
        """What is back of it. An image that has not been corrected yet is still the erased patient's."""
        patients = _still_there(session, Patient, self.patients)
        corrected = _still_there(session, Image, self.corrected)
        theirs = select(Image.id).where(is_in(Image.id, corrected), is_in(Image.patient_id, patients))
        images = [*_still_there(session, Image, self.images), *session.scalars(theirs)]
        return ErasureScope.of_images(session, self.project_id, patients, images, corrected)


def _marks(session: Session, table: type[Row], ids: Collection[int]) -> _CreationTimes:
    return dict(session.execute(select(table.id, table.created_at).where(is_in(table.id, ids))).all())


def _still_there(session: Session, table: type[Row], marks: _CreationTimes) -> list[int]:
    return [row_id for row_id, made in _marks(session, table, marks).items() if made == marks[row_id]]


class Ledger:
    """A folder, on a disk or in a bucket, with one file an erasure."""

    def __init__(self, url: str) -> None:
        self.url = url
        # Not `url_to_fs`, for which a path with `::` in it is a chain of addresses.
        if self.is_remote:
            self._files = fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
        else:
            self._files = fsspec.filesystem("file")
        self._root = url.removeprefix("s3://").removeprefix("file://").rstrip("/")

    @classmethod
    def of(cls, settings: Settings) -> "Ledger":
        """With the store, which every machine of an installation shares."""
        return cls(settings.shared_folder("erasures"))

    @property
    def is_remote(self) -> bool:
        return self.url.startswith("s3://")

    def exists(self) -> bool:
        return bool(self._files.exists(self._root))

    def add(self, entry: LedgerEntry) -> None:
        """An entry that is there already stays: by a later attempt, some of its rows are gone."""
        self._write(f"{entry.id}.json", entry.model_dump_json().encode())

    def create(self) -> None:
        """So that a restore can tell a ledger that is empty from one that is lost."""
        self._write("README.txt", _README)

    def _write(self, name: str, content: bytes) -> None:
        path = f"{self._root}/{name}"
        try:
            if self._files.exists(path):
                return
            if self.is_remote:
                self._files.pipe_file(path, content)
                return
            Path(self._root).mkdir(exist_ok=True)
            with replace_durably(Path(self._root, f"{uuid4()}.draft"), Path(path)) as draft:
                draft.write_bytes(content)
        except OSError as error:
            raise StoreUnavailableError(f"the record of erasures cannot be written: {error}") from error

    def entries(self, but: Collection[str] = ()) -> Iterator[LedgerEntry]:
        """`but` has the ids of those that need not be read."""
        for path in sorted(self._files.ls(self._root, detail=False)) if self.exists() else ():
            if path.endswith(".json") and Path(path).stem not in but:
                try:
                    yield LedgerEntry.model_validate_json(self._files.cat_file(path))
                except ValidationError:
                    raise InputError(f"{path}: is damaged, or is no record of an erasure") from None
