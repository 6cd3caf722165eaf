from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from python_multipart.multipart import parse_options_header

from trigpoint_server.api.dependencies import Receiving
from trigpoint_server.api.dicomweb.instances import Level, retrieve_url
from trigpoint_server.api.uploads import receive_parts
from trigpoint_server.core.errors import UnsupportedMediaTypeError
from trigpoint_server.core.multipart import MAX_UPLOAD_BYTES
from trigpoint_server.ingest import receiver as receiver_module
from trigpoint_server.ingest.receiver import Receipt, Receiver


class DicomJson(JSONResponse):
    # With a charset parameter, dicomweb-client silently reads an empty answer.
    media_type = "application/dicom+json"


router = APIRouter(tags=["dicomweb"], max_body_size=MAX_UPLOAD_BYTES, default_response_class=DicomJson)


def root_of(request: Request) -> str:
    """The project's DICOMweb address, as this client reaches it."""
    return f"{str(request.base_url).rstrip('/')}/dicomweb/{request.path_params['slug']}"


@router.post("/{slug}/studies")
async def store_instances(receiver: Receiving, request: Request) -> DicomJson:
    """STOW-RS. 200 when all is stored, 202 when some is, 409 when none is."""
    return await _store(receiver, request, study=None)


@router.post("/{slug}/studies/{study}")
async def store_study_instances(receiver: Receiving, request: Request, study: str) -> DicomJson:
    """STOW-RS that refuses the instances of any other study."""
    return await _store(receiver, request, study)


async def _store(receiver: Receiver, request: Request, study: str | None) -> DicomJson:
    options = parse_options_header(request.headers.get("content-type"))[1]
    if options.get(b"type", b"application/dicom").lower() != b"application/dicom":
        raise UnsupportedMediaTypeError("the parts must be application/dicom")
    async with receive_parts(request, "multipart/related", receiver.installation.incoming) as parts:
        receipts = await run_in_threadpool(
            receiver_module.store_instances, receiver, [part.path for part in parts], study
        )
    return DicomJson(*answer(receipts, root_of(request)))


# JOINED: Storing instances, and answering as DICOM PS3.18 section 10.5 asks.


def answer(receipts: Sequence[Receipt], root: str) -> tuple[dict[str, Any], HTTPStatus]:
    """The Store Instances Response Module (PS3.18, annex I). `root` is the project's DICOMweb address."""
    stored = [
        _reference(each) | _url(retrieve_url(root, each.served, Level.INSTANCE) if each.served else None)
        for each in receipts
        if not each.failure
    ]
    studies = {retrieve_url(root, each.served, Level.STUDY) for each in receipts if each.served}
    failed = [_reference(each) | _reason(each) for each in receipts if each.failure]
    sequences = {"00081198": failed, "00081199": stored}
    document = _url(studies.pop() if len(studies) == 1 else None)
    document |= {tag: _attribute("SQ", *items) for tag, items in sequences.items() if items}
    if not failed:
        return document, HTTPStatus.OK
    return document, HTTPStatus.ACCEPTED if stored else HTTPStatus.CONFLICT


def _reference(receipt: Receipt) -> dict[str, Any]:
    return {
        "00081150": _attribute("UI", receipt.sop_class_uid),
        "00081155": _attribute("UI", receipt.sop_instance_uid),
    }


def _url(url: str | None) -> dict[str, Any]:
    """Retrieve URL, which is present even where it is empty."""
    return {"00081190": _attribute("UR", url)}


def _reason(receipt: Receipt) -> dict[str, Any]:
    """Error Comment and Failure Reason."""
    return {
        "00000902": _attribute("LO", receipt.comment),
        "00081197": _attribute("US", receipt.failure),
    }


def _attribute(representation: str, *values: Any) -> dict[str, Any]:
    return {"vr": representation, "Value": values} if any(values) else {"vr": representation}
