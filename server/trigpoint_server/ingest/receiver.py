"""Receiving images over the network: what STOW-RS, C-STORE and uploads share."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.archives import ZipMember, looks_like_zip, open_zipped_images
from trigpoint_ml.imaging.dicom.image import read_sop_uids
from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_ml.imaging.limits import NoPixelsError, TooLargeError, TransferSyntaxError
from trigpoint_server.audit.events import record
from trigpoint_server.cases.lookup import is_own_result
from trigpoint_server.core.dicom_network import Failure
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.ingest.images import IngestedImage, ingest_image, ingest_images
from trigpoint_server.ingest.validation import IncomingImage, validate_image
from trigpoint_server.installation import Installation
from trigpoint_server.models.projects import Project

log = logging.getLogger(__name__)


# JOINED: What everything that takes images over the network shares.


@dataclass(frozen=True)
class Receiver:
    """Stores for one sender, each call in a transaction of its own."""

    actor: Actor
    installation: Installation
    project: Project

    def store(self, arrival: IncomingImage) -> IngestedImage:
        with self.installation.transaction() as session:
            return ingest_image(session, self.installation.store, self.actor, self.project, arrival)

    def store_all(self, arrivals: Sequence[IncomingImage]) -> list[IngestedImage | ConflictError]:
        with self.installation.transaction() as session:
            return ingest_images(session, self.installation.store, self.actor, self.project, arrivals)

    def has_come_back(self, error: InputError, uid: str) -> bool:
        """A PACS that forwards everything sends us our own results, and would retry a refusal for ever."""
        with self.installation.transaction() as session:
            return isinstance(error, NoPixelsError) and is_own_result(session, uid)

    def refuse(self, error: InputError, called: str, uid: str | None = None) -> str:
        """Records the refusal, and gives its cause without the file's name, which may be a patient's."""
        cause = str(error).removeprefix(f"{called}: ")
        with self.installation.transaction() as session:
            record(session, self.actor, "image.refused", self.project, cause=cause, sop_instance_uid=uid)
        return cause


_CALLED = "the instance"
_LONGEST_LO = 64
# Few enough that a reviewer who saves meanwhile hardly waits for the project's lock.
_A_TRANSACTION = 50
_FAILURES = {
    ConflictError: Failure.PROCESSING,
    NoPixelsError: Failure.CLASS_NOT_SUPPORTED,
    TooLargeError: Failure.OUT_OF_RESOURCES,
    TransferSyntaxError: Failure.TRANSFER_SYNTAX,
}


@dataclass(frozen=True)
class Receipt:
    sop_class_uid: str
    sop_instance_uid: str
    failure: Failure | None = None
    cause: str = ""
    served: DicomFacts | None = None
    """Of an image that WADO-RS now serves. One that lacks a study or a series is not served."""

    @property
    def comment(self) -> str:
        """For whoever reads the sender's log, in the 64 ASCII characters that DICOM allows."""
        return self.cause.encode("ascii", "replace").decode().replace("\\", "/")[:_LONGEST_LO]


def store_instances(receiver: Receiver, paths: Sequence[Path], study: str | None = None) -> list[Receipt]:
    batches = (paths[start : start + _A_TRANSACTION] for start in range(0, len(paths), _A_TRANSACTION))
    return [receipt for batch in batches for receipt in _store_batch(receiver, batch, study)]


def _store_batch(receiver: Receiver, paths: Sequence[Path], study: str | None) -> list[Receipt]:
    arrivals, receipts = [], {}
    for path in paths:
        try:
            arrivals.append(_examine(path, study))
        except InputError as error:
            receipts[path] = _refusal(receiver, path, error)
    try:
        outcomes = receiver.store_all(arrivals) if arrivals else []
    except OSError as error:
        log.error("Instances could not be stored: %s.", error.strerror)
        cause = "the store is full, or cannot be written"
        return [
            receipts.get(path) or Receipt(*read_sop_uids(path), Failure.OUT_OF_RESOURCES, cause)
            for path in paths
        ]
    for arrival, outcome in zip(arrivals, outcomes, strict=True):
        if isinstance(outcome, ConflictError):
            receipts[arrival.path] = _refusal(receiver, arrival.path, outcome)
        else:
            dicom = arrival.header.dicom
            assert dicom
            served = dicom if outcome.image.study_instance_uid else None
            receipts[arrival.path] = Receipt(dicom.sop_class_uid, dicom.sop_instance_uid, served=served)
    return [receipts[path] for path in paths]


def _examine(path: Path, study: str | None) -> IncomingImage:
    arrival = validate_image(path, _CALLED, name=None)
    dicom = arrival.header.dicom
    if not dicom or not dicom.sop_instance_uid:
        raise InputError("not a DICOM file with a SOP Instance UID")
    if study and dicom.study_instance_uid != study:
        raise ConflictError("it belongs to another study than the URL names")
    return arrival


def _refusal(receiver: Receiver, path: Path, error: InputError) -> Receipt:
    class_uid, instance_uid = read_sop_uids(path)
    if receiver.has_come_back(error, instance_uid):
        return Receipt(class_uid, instance_uid)
    failure = _FAILURES.get(type(error), Failure.NOT_UNDERSTOOD)
    return Receipt(class_uid, instance_uid, failure, receiver.refuse(error, _CALLED, instance_uid))


# JOINED: Storing what a person or a script uploads: an image, or a zip file of them.


_OWN_RESULT = "it is a result that Trigpoint made, and so makes no case"


class UploadedFile(ResponseSchema):
    name: str
    result: Literal["stored", "already_stored", "refused"]
    case_ids: list[int] = []  # noqa: RUF012 (pydantic copies defaults)
    reason: str | None = None
    """Why it was refused, or why it was stored and made no case."""


@dataclass(frozen=True)
class Upload:
    receiver: Receiver
    spacing: Spacing | None

    def store(self, path: Path, called: str, name: str | None) -> list[UploadedFile]:
        if not looks_like_zip(path):
            return [self._store_image(path, called, name)]
        try:
            with open_zipped_images(path, called) as members:
                return [self._store_member(each, path.with_suffix(".unpacked")) for each in members]
        except InputError as error:
            return [self._refused(error, called)]

    def _store_member(self, member: ZipMember, unpacked: Path) -> UploadedFile:
        try:
            member.unpack(unpacked, member.name)
            return self._store_image(unpacked, member.name, member.name)
        except InputError as error:
            return self._refused(error, member.name)
        finally:
            unpacked.unlink(missing_ok=True)

    def _store_image(self, path: Path, called: str, name: str | None) -> UploadedFile:
        try:
            ingested = self.receiver.store(validate_image(path, called, name=name, spacing=self.spacing))
        except InputError as error:
            if self.receiver.has_come_back(error, read_sop_uids(path)[1]):
                return UploadedFile(name=called, result="already_stored", reason=_OWN_RESULT)
            return self._refused(error, called)
        return UploadedFile(
            name=called,
            result="stored" if ingested.is_new else "already_stored",
            case_ids=[case.id for case in ingested.cases],
            reason=ingested.image.left_out,
        )

    def _refused(self, error: InputError, called: str) -> UploadedFile:
        return UploadedFile(name=called, result="refused", reason=self.receiver.refuse(error, called))
