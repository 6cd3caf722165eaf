"""STOW-RS, as a client."""

import json
from base64 import b64encode
from collections.abc import Sequence
from http import HTTPStatus

from pydicom import uid

from trigpoint_server.core.dicom_network import DUPLICATE
from trigpoint_server.core.multipart import MultipartWriter
from trigpoint_server.delivery.http import Reply, request
from trigpoint_server.models.pacs import DicomWeb, UndeliveredError

_JSON = "application/dicom+json"
# Azure's DICOM service has a reason of its own for an instance that it holds already.
_STORED_BEFORE = (DUPLICATE, 45070)


def store(target: DicomWeb, secret: str | None, files: Sequence[bytes]) -> None:
    related = MultipartWriter("application/dicom")
    body = b"".join(related.body(("application/dicom", [file]) for file in files))
    headers = _headers(target, secret) | {"Content-Type": related.media_type}
    reply = request("POST", _studies(target), headers, content=body)
    _refuse_a_page(reply)
    if reply.status not in (HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.CONFLICT):
        raise reply.refusal()
    reasons = _failure_reasons(reply)
    if refused := [reason for reason in reasons or () if reason not in _STORED_BEFORE]:
        raise UndeliveredError(
            f"it refused {len(refused)} of {len(files)} instances (reason {refused[0]:04X})"
        )
    # With no reason given, 202 is a success only where the answer could be read and lists no failure.
    if (
        not reasons
        and reply.status != HTTPStatus.OK
        and (reasons is None or reply.status == HTTPStatus.CONFLICT)
    ):
        raise reply.refusal()


def try_out(target: DicomWeb, secret: str | None) -> str:
    """Searches for a study that does not exist, so that nothing is stored and no patient is read."""
    nothing = {"StudyInstanceUID": uid.generate_uid(prefix=None), "limit": "1"}
    reply = request("GET", _studies(target), _headers(target, secret), params=nothing)
    _refuse_a_page(reply)
    if reply.status not in (HTTPStatus.OK, HTTPStatus.NO_CONTENT):
        raise reply.refusal()
    return "it answered a search"


def _studies(target: DicomWeb) -> str:
    return str(target.url).rstrip("/").removesuffix("/studies") + "/studies"


def _headers(target: DicomWeb, secret: str | None) -> dict[str, str]:
    headers = {"Accept": _JSON}
    if target.user:
        headers["Authorization"] = "Basic " + b64encode(f"{target.user}:{secret or ''}".encode()).decode()
    elif secret:
        headers["Authorization"] = f"Bearer {secret}"
    return headers


def _refuse_a_page(reply: Reply) -> None:
    """A viewer or a login page at the address says 200 to everything."""
    if reply.status == HTTPStatus.OK and reply.media_type == "text/html":
        raise UndeliveredError("it answered with a web page, so this is no DICOMweb address")


def _failure_reasons(reply: Reply) -> list[int] | None:
    """One an item of the Failed SOP Sequence. None where the answer is not DICOM's JSON."""
    try:
        failed = json.loads(reply.body).get("00081198", {}).get("Value", [])
        return [int(item.get("00081197", {}).get("Value", [0])[0]) for item in failed]
    except (ValueError, AttributeError, TypeError, LookupError, RecursionError):
        return None
