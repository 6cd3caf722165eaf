from datetime import datetime

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.evaluation.splits import Split
from trigpoint_ml.pipeline.card import TrainingReport
from trigpoint_ml.pipeline.compare import Comparison
from trigpoint_server.api.dependencies import Admin, Context, Id, Reader, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.routes import release_files, trainings
from trigpoint_server.cases.blind_reads import record_exposures, select_withheld_cases
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema, Text
from trigpoint_server.jobs.queue import JobOut
from trigpoint_server.models.releases import Release, ReleaseExample, ReleaseState, Training
from trigpoint_server.projects import get_project
from trigpoint_server.releases import releases as releases_module
from trigpoint_server.releases.model_files import verify_release
from trigpoint_server.releases.provenance import ProvenanceOut, ReleaseRef, show_provenance

router = APIRouter(tags=["releases"])
router.include_router(trainings.router)
router.include_router(release_files.router)


class ComparisonOut(ResponseSchema):
    created_at: datetime
    baseline_id: int | None
    """The release that was active then."""
    result: Comparison


class ReleaseOut(ResponseSchema):
    id: int
    number: int
    protocol_version: int
    state: ReleaseState
    created_at: datetime
    settings: TrainingSettings
    report: TrainingReport
    comparison: ComparisonOut | None
    """The latest."""
    predecessor: ReleaseRef | None
    """What a rollback from it brings back."""


@router.get("/projects/{slug}/releases")
def list_releases(actor: Reader, session: Transaction, slug: str, paging: Paging) -> Page[ReleaseOut]:
    """Newest first."""
    releases = select(Release).where(Release.project_id == get_project(session, actor, slug).id)
    releases = releases.options(selectinload(Release.comparisons), selectinload(Release.activations))
    return paging.read(session, releases, [Release.id.desc()], ReleaseOut.model_validate)


@router.get("/releases/{release_id}")
def read_release(actor: Reader, session: Transaction, release_id: Id) -> ReleaseOut:
    return ReleaseOut.model_validate(releases_module.get_release(session, actor, release_id))


@router.get("/releases/{release_id}/provenance")
def read_provenance(
    actor: Admin, session: Transaction, installation: Context, release_id: Id
) -> ProvenanceOut:
    return show_provenance(
        session, installation.store, releases_module.get_release(session, actor, release_id)
    )


class ExampleOut(ResponseSchema):
    case_id: int
    split: Split
    points: dict[str, tuple[float, float]]


@router.get("/releases/{release_id}/examples")
def list_examples(actor: Admin, session: Transaction, release_id: Id, paging: Paging) -> Page[ExampleOut]:
    """The points that trained and calibrated it. Empty for a model that was trained elsewhere."""
    release = releases_module.get_release(session, actor, release_id)
    examples = select(ReleaseExample).join(Training).where(Training.release_id == release.id)
    examples = examples.where(ReleaseExample.case_id.not_in(select_withheld_cases(actor)))
    page = paging.read(session, examples, [ReleaseExample.id.asc()], ExampleOut.model_validate)
    record_exposures(session, actor, (example.case_id for example in page.items))
    return page


@router.post("/releases/{release_id}/comparisons", status_code=202)
def start_comparison(actor: Admin, session: Transaction, release_id: Id) -> JobOut:
    """Compare it with the release that is active now, on today's test images."""
    release = releases_module.get_release(session, actor, release_id)
    return JobOut.model_validate(releases_module.start_comparison(session, actor, release))


class ActivationIn(RequestSchema):
    reason: Text | None = None
    """Needed unless the gate says better or no worse, or no release is active."""


@router.post("/releases/{release_id}/activation")
def activate_release(
    actor: Admin,
    session: Transaction,
    installation: Context,
    release_id: Id,
    body: ActivationIn | None = None,
) -> ReleaseOut:
    """It predicts new cases, and behind those the untouched ones. 422 if it needs a reason."""
    release = releases_module.get_release(session, actor, release_id)
    verify_release(installation.store, release)
    releases_module.activate_through_gate(session, actor, release, body.reason if body else None)
    return ReleaseOut.model_validate(release)


@router.post("/releases/{release_id}/rollback")
def roll_back_release(
    actor: Admin, session: Transaction, installation: Context, release_id: Id
) -> ReleaseOut:
    """Retires this release, which must be the active one, and answers with the one that is active again."""
    release = releases_module.get_release(session, actor, release_id)
    if release.predecessor:
        verify_release(installation.store, release.predecessor)
    return ReleaseOut.model_validate(releases_module.roll_back_release(session, actor, release))
