from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.imaging.header import Spacing
from trigpoint_server.studies.arrival import examine
from trigpoint_server.studies.receiving import Receiver
from trigpoint_server.studies.schemas import UploadedFile, UploadOut
from trigpoint_server.web.multipart import LARGEST_BODY, Part, receive_parts

router = APIRouter(tags=["images"], max_body_size=LARGEST_BODY)

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": {"files": _FILES}}}}


@router.post("/projects/{slug}/images", openapi_extra={"requestBody": {"required": True, "content": _FORM}})
async def upload_images(
    receiver: Receiver,
    request: Request,
    spacing: Annotated[
        float | None, Query(gt=0, le=100, description="In mm, for images that state none.")
    ] = None,
) -> UploadOut:
    """One result a file. A bad file does not stop the others; 422 when every file is bad."""
    given = Spacing(spacing, spacing, "given with the upload") if spacing else None
    async with receive_parts(request, "multipart/form-data", receiver.installation.incoming) as parts:
        items = [
            await run_in_threadpool(_store, receiver, part, part.filename or f"part {number}", given)
            for number, part in enumerate(parts, start=1)
        ]
    if all(item.result == "refused" for item in items):
        refuse_if_any([f"{item.name}: {item.reason}" for item in items])
    return UploadOut(items=items)


def _store(receiver: Receiver, part: Part, called: str, spacing: Spacing | None) -> UploadedFile:
    try:
        ingested = receiver.store(examine(part.path, called, name=part.filename, spacing=spacing))
    except InputError as error:
        return UploadedFile(name=called, result="refused", reason=receiver.refuse(error, called))
    return UploadedFile(
        name=called,
        result="stored" if ingested.is_new else "already_stored",
        case_ids=[case.id for case in ingested.cases],
        reason=ingested.image.left_out,
    )
