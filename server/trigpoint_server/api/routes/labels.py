import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from trigpoint_ml.evaluation.quality_filter import BINS
from trigpoint_ml.files.tables import MAX_TABLE_MB
from trigpoint_ml.labels.formats import writers
from trigpoint_ml.labels.writer import Format
from trigpoint_server.api.dependencies import Admin, Context, Id, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.uploads import Part, receive_parts
from trigpoint_server.core.errors import NotFoundError, RequestError
from trigpoint_server.core.permissions import OPERATOR
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.exchange.export import ExportOptions, export_as_file
from trigpoint_server.exchange.import_job import start_undo
from trigpoint_server.exchange.label_upload import UploadPlan, import_upload, plan_upload
from trigpoint_server.jobs.queue import JobOut
from trigpoint_server.models.imports import Import, ImportState
from trigpoint_server.models.jobs import JobState
from trigpoint_server.projects import get_project

router = APIRouter(tags=["labels"], max_body_size=(MAX_TABLE_MB + 1) * 1_000_000)

_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}


_CSV = Format("csv")


@router.get("/projects/{slug}/export", response_class=Response)
def export_project(
    actor: Admin,
    installation: Context,
    slug: str,
    format_: Annotated[Format, Query(alias="format")] = _CSV,
    pseudonymise: bool = False,
    drop_bins: Annotated[int, Query(ge=0, lt=BINS)] = 0,
) -> Response:
    """The project's points as a file to save. A format that is a folder comes as a zip.

    `drop_bins` leaves out each case with an unchecked point in that many of the worst of 50 bins.
    The header Trigpoint-Warnings is a JSON list that says what was left out.
    """
    content, warnings = export_as_file(
        installation, actor, slug, ExportOptions(format_, pseudonymise, drop_bins)
    )
    writer = writers()[format_]
    return Response(
        content,
        media_type=writer.media_type,
        headers={
            "Content-Disposition": f'attachment; filename="{slug}-{format_}.{writer.ending}"',
            "Trigpoint-Warnings": json.dumps(warnings),
        },
    )


class ChangesOut(ResponseSchema):
    """What a file of labels changes."""

    id: int | None
    """Of the import. A dry run makes none, and nor does a file that holds nothing new."""
    images: int
    """That the labels name."""
    added: int
    replaced: int
    """Points that take the place of the same rater's earlier ones."""
    unchanged: int
    unchecked: int
    """A model's points, which are left out."""
    spacings: int
    """Images that get a spacing, or another one."""
    patients: int
    """Images that get a patient, or another one."""
    leaving_worklist: int
    """Cases that nobody has touched, and that need no review since every landmark will have a label."""
    to_sign_again: int
    """Signed cases whose spacing changes, so that an amendment opens."""
    raters: list[str]
    warnings: list[str]

    @classmethod
    def of(cls, plan: UploadPlan, import_id: int | None) -> Self:
        rest = {"id": import_id, "raters": sorted(plan.changes.raters), "warnings": plan.warnings}
        return cls.model_validate(asdict(plan.changes) | rest)


@router.post("/projects/{slug}/labels", openapi_extra=_FORM, responses={202: {"model": ChangesOut}})
async def upload_labels(
    actor: Admin,
    installation: Context,
    request: Request,
    response: Response,
    slug: str,
    dry_run: bool = False,
    background: bool = False,
) -> ChangesOut:
    """Checks a whole file, and then stores its labels on the project's images. A dry run only counts.

    It answers once all is stored. With `background` it answers 202 once the file is checked, and a worker
    stores the labels.
    """

    def import_(part: Part) -> ChangesOut:
        with installation.transaction() as session:
            project = get_project(session, actor, slug)
        plan = plan_upload(installation, project.id, part.path, part.filename or "the file")
        # An erasure could not reach the file, which storing no longer needs.
        part.path.unlink()
        import_id = None if dry_run else import_upload(installation, actor, project, plan, background)
        if import_id and background:
            response.status_code = 202
        return ChangesOut.of(plan, import_id)

    async with receive_parts(request, "multipart/form-data", installation.incoming) as parts:
        if len(parts) > 1:
            raise RequestError("send one file; for a folder of labels, a zip of it")
        return await run_in_threadpool(import_, parts[0])


class ImportOut(ResponseSchema):
    id: int
    created_at: datetime
    by: str
    undone_by: str | None
    state: Literal["importing", "imported", "stopped", "undoing", "undone"]
    """One that has stopped, while it was imported or undone, is partly stored. Its job says why."""
    images: int
    points: int
    spacings: int
    raters: list[str]
    progress: float
    """From 0 to 1."""
    job: JobOut

    @classmethod
    def of(cls, import_: Import) -> Self:
        job, is_receiving = import_.jobs[-1], import_.state is ImportState.RECEIVING
        has_ended = import_.state in (ImportState.IMPORTED, ImportState.UNDONE)
        has_stopped = job.state is JobState.FAILED and not has_ended
        state = "stopped" if has_stopped else ImportState.IMPORTING if is_receiving else import_.state
        can_retry = has_stopped and not import_.why_not_resumed(job)
        return cls(
            id=import_.id,
            created_at=import_.created_at,
            by=import_.account.name if import_.account else OPERATOR.name,
            undone_by=import_.undone_by.name if import_.undone_by else None,
            state=str(state),
            images=import_.images,
            points=import_.points,
            spacings=import_.spacings,
            raters=import_.raters,
            progress=1 if has_ended else import_.progress,
            job=JobOut.model_validate(job).model_copy(update={"can_retry": can_retry}),
        )


@router.get("/projects/{slug}/imports")
def list_imports(actor: Admin, session: Transaction, slug: str, paging: Paging) -> Page[ImportOut]:
    """Newest first."""
    imports = select(Import).where(Import.project_id == get_project(session, actor, slug).id)
    return paging.read(session, imports.options(selectinload(Import.jobs)), [Import.id.desc()], ImportOut.of)


@router.get("/imports/{import_id}")
def read_import(actor: Admin, session: Transaction, import_id: Id) -> ImportOut:
    return ImportOut.of(_get_import(session, import_id))


@router.post("/imports/{import_id}/undoing", status_code=202)
def undo_import(actor: Admin, session: Transaction, import_id: Id) -> ImportOut:
    """A job takes back its points and spacings. Images and signatures stay. 409 if that was asked before."""
    import_ = _get_import(session, import_id)
    start_undo(session, actor, import_)
    return ImportOut.of(import_)


def _get_import(session: Session, import_id: int) -> Import:
    import_ = session.get(Import, import_id)
    if import_ is None:
        raise NotFoundError(f"there is no import {import_id}")
    return import_
