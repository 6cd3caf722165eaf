from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from trigpoint_ml.errors import raise_if_any
from trigpoint_ml.geometry import Spacing
from trigpoint_server.api.dependencies import Reader, Receiving, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.uploads import receive_parts
from trigpoint_server.audit.events import record_view
from trigpoint_server.core.multipart import MAX_UPLOAD_BYTES
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.ingest.receiver import Upload, UploadedFile
from trigpoint_server.models.images import Image
from trigpoint_server.projects import get_project

router = APIRouter(tags=["images"], max_body_size=MAX_UPLOAD_BYTES)

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": {"files": _FILES}}}}


class UploadOut(ResponseSchema):
    items: list[UploadedFile]


@router.post("/projects/{slug}/images", openapi_extra={"requestBody": {"required": True, "content": _FORM}})
async def upload_images(
    receiver: Receiving,
    request: Request,
    spacing: Annotated[
        float | None, Query(gt=0, le=100, description="In mm, for images that state none.")
    ] = None,
) -> UploadOut:
    """One result an image, also in a zip file. A bad one does not stop the others; 422 when all are bad."""
    given = Spacing(spacing, spacing, "given with the upload") if spacing else None
    upload, items = Upload(receiver, given), []
    async with receive_parts(request, "multipart/form-data", receiver.installation.incoming) as parts:
        for number, part in enumerate(parts, start=1):
            items += await run_in_threadpool(
                upload.store, part.path, part.filename or f"part {number}", part.filename
            )
    if all(item.result == "refused" for item in items):
        raise_if_any([f"{item.name}: {item.reason}" for item in items])
    return UploadOut(items=items)


class LeftOut(ResponseSchema):
    id: int
    name: str | None
    sop_instance_uid: str | None
    patient_id: str | None
    patient_name: str | None
    series_description: str | None
    reason: str
    created_at: datetime

    @classmethod
    def of(cls, image: Image) -> Self:
        dicom = image.dicom
        return cls(
            id=image.id,
            name=image.name,
            sop_instance_uid=image.sop_instance_uid,
            patient_id=(dicom and dicom.patient_id) or None,
            patient_name=(dicom and dicom.patient_name) or None,
            series_description=(dicom and dicom.series_description) or None,
            reason=image.left_out or "",
            created_at=image.created_at,
        )


@router.get("/projects/{slug}/left-out")
def list_left_out(actor: Reader, session: Transaction, slug: str, paging: Paging) -> Page[LeftOut]:
    """The images that are stored and made no case, newest first."""
    project = get_project(session, actor, slug)
    images = select(Image).where(Image.project_id == project.id, Image.left_out.is_not(None))
    page = paging.read(session, images, [Image.id.desc()], LeftOut.of)
    record_view(session, actor, "worklist.viewed", project)
    return page
