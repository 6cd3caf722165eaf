import io
import json
from typing import Annotated
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trigpoint_ml.evaluation.quality_filter import BINS
from trigpoint_ml.labels.formats import Format
from trigpoint_ml.labels.saving import Folder
from trigpoint_ml.labels.table import MAX_TABLE_MB
from trigpoint_server.accounts.access import Admin
from trigpoint_server.labels.exporting import export_labels
from trigpoint_server.labels.schemas import ImportOut
from trigpoint_server.labels.uploading import import_labels
from trigpoint_server.projects.service import get_project
from trigpoint_server.refusals import RefusalError
from trigpoint_server.web.dependencies import Here, Transaction
from trigpoint_server.web.multipart import Part, receive_parts

router = APIRouter(tags=["labels"], prefix="/projects/{slug}", max_body_size=(MAX_TABLE_MB + 1) * 1_000_000)

_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}
_CSV, _JSON, _ZIP = ("csv", "text/csv"), ("json", "application/json"), ("zip", "application/zip")
_FILES = {
    Format.CSV: _CSV,
    Format.CSV_WIDE: _CSV,
    Format.COCO: _JSON,
    Format.LABEL_STUDIO: _JSON,
    Format.CVAT: ("xml", "application/xml"),
}


@router.get("/export", response_class=Response)
def export_project(
    actor: Admin,
    session: Transaction,
    installation: Here,
    slug: str,
    format_: Annotated[Format, Query(alias="format")] = Format.CSV,
    pseudonymise: bool = False,
    drop_bins: Annotated[int, Query(ge=0, lt=BINS)] = 0,
) -> Response:
    """The project's points as a file to save. A format that is a folder comes as a zip.

    `drop_bins` leaves out each case with an unchecked point in that many of the worst of 50 bins.
    The header Trigpoint-Warnings is a JSON list that says what was left out.
    """
    project = get_project(session, actor, slug)
    exported = export_labels(session, installation.store, actor, project, format_, pseudonymise, drop_bins)
    ending, media_type = _FILES.get(format_, _ZIP)
    return Response(
        exported.content if isinstance(exported.content, str) else _zipped(exported.content),
        media_type=media_type,
        headers={
            "Content-Disposition": f'attachment; filename="{project.slug}-{format_}.{ending}"',
            "Trigpoint-Warnings": json.dumps(exported.warnings),
        },
    )


@router.post("/labels", openapi_extra=_FORM)
async def upload_labels(
    actor: Admin, installation: Here, request: Request, slug: str, dry_run: bool = False
) -> ImportOut:
    """Stores all of a file's labels, or none, on the project's images. A dry run only counts."""

    def import_(part: Part) -> ImportOut:
        with installation.transaction() as session:
            project, name = get_project(session, actor, slug), part.filename or "the file"
            return import_labels(session, installation.store, actor, project, part.path, name, dry_run)

    async with receive_parts(request, "multipart/form-data", installation.incoming) as parts:
        if len(parts) > 1:
            raise RefusalError("send one file; for a folder of labels, a zip of it")
        return await run_in_threadpool(import_, parts[0])


def _zipped(folder: Folder) -> bytes:
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, text in folder.items():
            archive.writestr(str(path), text)
    return file.getvalue()
