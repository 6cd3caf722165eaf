"""Storing one instance, and answering as DICOM PS3.18 section 10.5 asks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom import identify
from trigpoint_ml.imaging.refusals import NoPixelsError, TooLargeError, TransferSyntaxError
from trigpoint_server.pacs.statuses import Failure
from trigpoint_server.refusals import ConflictError
from trigpoint_server.studies.arrival import examine
from trigpoint_server.studies.receiving import Receiver

_CALLED = "the instance"
_LONGEST_LO = 64
_FAILURES = {
    ConflictError: Failure.PROCESSING,
    NoPixelsError: Failure.CLASS_NOT_SUPPORTED,
    TooLargeError: Failure.OUT_OF_RESOURCES,
    TransferSyntaxError: Failure.TRANSFER_SYNTAX,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Receipt:
    sop_class_uid: str
    sop_instance_uid: str
    failure: Failure | None = None
    cause: str = ""

    @property
    def comment(self) -> str:
        """For whoever reads the sender's log, in the 64 ASCII characters that DICOM allows."""
        return self.cause.encode("ascii", "replace").decode().replace("\\", "/")[:_LONGEST_LO]


def store_instance(receiver: Receiver, path: Path, study: str | None = None) -> Receipt:
    try:
        arrival = examine(path, _CALLED, name=None)
        dicom = arrival.header.dicom
        if not dicom or not dicom.sop_instance_uid:
            raise InputError("not a DICOM file with a SOP Instance UID")
        if study and dicom.study_instance_uid != study:
            raise ConflictError("it belongs to another study than the URL names")
        receiver.store(arrival)
    except InputError as error:
        class_uid, instance_uid = identify(path)
        if receiver.has_come_back(error, instance_uid):
            return Receipt(class_uid, instance_uid)
        failure = _FAILURES.get(type(error), Failure.NOT_UNDERSTOOD)
        return Receipt(class_uid, instance_uid, failure, receiver.refuse(error, _CALLED, instance_uid))
    except OSError as error:
        log.error("An instance could not be stored: %s.", error.strerror)
        return Receipt(*identify(path), Failure.OUT_OF_RESOURCES, "the store is full, or cannot be written")
    return Receipt(dicom.sop_class_uid, dicom.sop_instance_uid)


def answer(receipts: Sequence[Receipt]) -> tuple[dict[str, Any], HTTPStatus]:
    stored = [_reference(each) for each in receipts if not each.failure]
    failed = [_reference(each) | _reason(each) for each in receipts if each.failure]
    sequences = {"00081198": failed, "00081199": stored}
    document = {tag: _attribute("SQ", *items) for tag, items in sequences.items() if items}
    if not failed:
        return document, HTTPStatus.OK
    return document, HTTPStatus.ACCEPTED if stored else HTTPStatus.CONFLICT


def _reference(receipt: Receipt) -> dict[str, Any]:
    return {
        "00081150": _attribute("UI", receipt.sop_class_uid),
        "00081155": _attribute("UI", receipt.sop_instance_uid),
    }


def _reason(receipt: Receipt) -> dict[str, Any]:
    """Error Comment and Failure Reason."""
    return {
        "00000902": _attribute("LO", receipt.comment),
        "00081197": _attribute("US", receipt.failure),
    }


def _attribute(representation: str, *values: Any) -> dict[str, Any]:
    return {"vr": representation, "Value": values} if any(values) else {"vr": representation}
