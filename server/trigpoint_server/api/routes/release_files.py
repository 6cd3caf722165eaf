from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from trigpoint_ml.pipeline.archive import SIZE_LIMITS
from trigpoint_server.api.dependencies import Admin, Context, Id, Transaction
from trigpoint_server.api.uploads import receive_parts
from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import RequestError
from trigpoint_server.jobs.queue import JobOut
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import get_project
from trigpoint_server.releases.model_files import pack_release, receive_release
from trigpoint_server.releases.releases import get_release

router = APIRouter()

_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}


def _until_answered(installation: Context) -> Iterator[Path]:
    with TemporaryDirectory(dir=installation.incoming) as folder:
        yield Path(folder, "release.zip")


@router.get("/releases/{release_id}/archive", response_class=FileResponse)
def download_release(
    actor: Admin,
    session: Transaction,
    installation: Context,
    release_id: Id,
    archive: Annotated[Path, Depends(_until_answered)],
) -> FileResponse:
    """The model folder, as a zip file."""
    release = get_release(session, actor, release_id)
    pack_release(installation.store, release, archive)
    record(session, actor, "release.downloaded", release, number=release.number)
    name = f"{session.get_one(Project, release.project_id).slug}-release-{release.number}.zip"
    return FileResponse(archive, media_type="application/zip", filename=name)


@router.post(
    "/projects/{slug}/releases", status_code=202, openapi_extra=_FORM, max_body_size=sum(SIZE_LIMITS.values())
)
async def upload_release(actor: Admin, installation: Context, request: Request, slug: str) -> JobOut:
    """A zip file of a model folder. The job tries the model, and ends with a candidate."""

    def find_project() -> Project:
        with installation.transaction() as session:
            return get_project(session, actor, slug)

    project = await run_in_threadpool(find_project)
    async with receive_parts(request, "multipart/form-data", installation.incoming) as (part, *others):
        if others:
            raise RequestError("send one file: a zip of the model's folder")
        name = part.filename or "the file"
        job = await run_in_threadpool(receive_release, installation, actor, project, part.path, name)
    return JobOut.model_validate(job)
