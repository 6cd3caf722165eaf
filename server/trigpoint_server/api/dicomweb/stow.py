"""STOW-RS: storing instances (PS3.18, section 10.5)."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.multipart import parse_options_header

from trigpoint_server.api.dependencies import ImageReceiver
from trigpoint_server.api.dicomweb.instances import STUDY_PATH, Level, retrieve_url, root_url
from trigpoint_server.api.dicomweb.media_types import (
    DICOM,
    MULTIPART,
    Attributes,
    DicomJsonResponse,
    describe_dicom_json,
    to_dicom_json,
)
from trigpoint_server.api.uploads import receive_parts
from trigpoint_server.core.errors import UnsupportedMediaTypeError
from trigpoint_server.core.multipart import MAX_UPLOAD_BYTES
from trigpoint_server.ingest import receiver as ingest
from trigpoint_server.ingest.receiver import Receipt

_BODY = {"requestBody": {"content": {MULTIPART: {"schema": {"type": "string", "format": "binary"}}}}}
_STORED: Attributes = {"ReferencedSOPSequence": [{"ReferencedSOPInstanceUID": "2.25.3"}]}
_FAILED: Attributes = {"FailedSOPSequence": [{"ReferencedSOPInstanceUID": "2.25.4", "FailureReason": 0xC000}]}

router = APIRouter(
    tags=["DICOMweb"],
    max_body_size=MAX_UPLOAD_BYTES,
    default_response_class=DicomJsonResponse,
    responses={
        200: describe_dicom_json(_STORED),
        202: describe_dicom_json({**_STORED, **_FAILED}),
        409: describe_dicom_json(_FAILED),
    },
)


@router.post(STUDY_PATH, name="store_study_instances", openapi_extra=_BODY)
@router.post("/studies", openapi_extra=_BODY)
async def store_instances(receiver: ImageReceiver, request: Request) -> DicomJsonResponse:
    """STOW-RS. Answers 200 when all instances are stored, 202 when some are, and 409 when none is.

    Each part is `application/dicom`. If the path names a study, the instances of any other are refused.
    """
    options = parse_options_header(request.headers.get("content-type"))[1]
    if options.get(b"type", DICOM.encode()).lower() != DICOM.encode():
        raise UnsupportedMediaTypeError(f"the parts must be {DICOM}")
    async with receive_parts(request, MULTIPART, receiver.installation.incoming) as parts:
        paths, study = [part.path for part in parts], request.path_params.get("study")
        receipts = await run_in_threadpool(ingest.store_instances, receiver, paths, study)
    return await run_in_threadpool(_build_response, receipts, root_url(request))


def _build_response(receipts: Sequence[Receipt], root: str) -> DicomJsonResponse:
    """Builds the Store Instances Response Module (PS3.18, annex I). A Retrieve URL is there even if empty."""
    stored, failed = [], []
    for each in receipts:
        item: dict[str, Any] = {
            "ReferencedSOPClassUID": each.sop_class_uid,
            "ReferencedSOPInstanceUID": each.sop_instance_uid,
        }
        if each.failure:
            failed.append(item | {"ErrorComment": each.comment, "FailureReason": each.failure})
        else:
            stored.append(
                item | {"RetrieveURL": each.served and retrieve_url(root, each.served, Level.INSTANCE)}
            )
    studies = {retrieve_url(root, each.served, Level.STUDY) for each in receipts if each.served}
    sequences = {"FailedSOPSequence": failed, "ReferencedSOPSequence": stored}
    attributes: dict[str, Any] = {keyword: items for keyword, items in sequences.items() if items}
    attributes["RetrieveURL"] = studies.pop() if len(studies) == 1 else None
    status = HTTPStatus.OK if not failed else HTTPStatus.ACCEPTED if stored else HTTPStatus.CONFLICT
    return DicomJsonResponse(to_dicom_json([attributes])[0], status)
