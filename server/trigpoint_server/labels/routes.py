import io
from typing import Annotated
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Query, Response

from trigpoint_ml.labels.formats import Format
from trigpoint_ml.labels.saving import Folder
from trigpoint_server.accounts.access import Admin
from trigpoint_server.labels.exporting import export_labels
from trigpoint_server.projects.service import get_project
from trigpoint_server.web.dependencies import Here, Transaction

router = APIRouter(tags=["labels"])

_CSV, _JSON, _ZIP = ("csv", "text/csv"), ("json", "application/json"), ("zip", "application/zip")
_FILES = {
    Format.CSV: _CSV,
    Format.CSV_WIDE: _CSV,
    Format.COCO: _JSON,
    Format.LABEL_STUDIO: _JSON,
    Format.CVAT: ("xml", "application/xml"),
}


@router.get("/projects/{slug}/export", response_class=Response)
def export_project(
    actor: Admin,
    session: Transaction,
    installation: Here,
    slug: str,
    format_: Annotated[Format, Query(alias="format")] = Format.CSV,
    pseudonymise: bool = False,
) -> Response:
    """The project's points as a file to save. A format that is a folder comes as a zip."""
    project = get_project(session, actor, slug)
    content = export_labels(session, installation.store, actor, project, format_, pseudonymise).content
    ending, media_type = _FILES.get(format_, _ZIP)
    return Response(
        content if isinstance(content, str) else _zipped(content),
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{project.slug}-{format_}.{ending}"'},
    )


def _zipped(folder: Folder) -> bytes:
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, text in folder.items():
            archive.writestr(str(path), text)
    return file.getvalue()
