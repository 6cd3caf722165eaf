from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trigpoint_server.accounts.access import Admin, Reader
from trigpoint_server.jobs.schemas import JobOut
from trigpoint_server.projects.service import get_project
from trigpoint_server.releases import service
from trigpoint_server.releases.schemas import ExampleOut, ReleaseOut, TrainingIn
from trigpoint_server.releases.tables import Release, ReleaseExample
from trigpoint_server.web.dependencies import Id, Transaction
from trigpoint_server.web.paging import Page, Paging, SortKey, newest_first

router = APIRouter(tags=["releases"])


@router.post("/projects/{slug}/trainings", status_code=202)
def start_training(actor: Admin, session: Transaction, slug: str, body: TrainingIn | None = None) -> JobOut:
    """The job ends with a candidate, compared with the active release. 409 while another training runs."""
    project = get_project(session, actor, slug)
    return JobOut.model_validate(service.start_training(session, actor, project, body or TrainingIn()))


@router.get("/projects/{slug}/releases")
def list_releases(actor: Reader, session: Transaction, slug: str, paging: Paging) -> Page[ReleaseOut]:
    """Newest first."""
    releases = select(Release).where(Release.project_id == get_project(session, actor, slug).id)
    releases = releases.options(selectinload(Release.comparisons))
    return paging.read(session, releases, newest_first(Release), ReleaseOut.model_validate)


@router.get("/releases/{release_id}")
def read_release(actor: Reader, session: Transaction, release_id: Id) -> ReleaseOut:
    return ReleaseOut.model_validate(service.get_release(session, actor, release_id))


@router.get("/releases/{release_id}/examples")
def list_examples(actor: Admin, session: Transaction, release_id: Id, paging: Paging) -> Page[ExampleOut]:
    """The points that trained and calibrated it. Empty for a model that was trained elsewhere."""
    release = service.get_release(session, actor, release_id)
    examples = select(ReleaseExample).where(ReleaseExample.release_id == release.id)
    return paging.read(session, examples, [SortKey(ReleaseExample.id)], ExampleOut.model_validate)


@router.post("/releases/{release_id}/comparisons", status_code=202)
def start_comparison(actor: Admin, session: Transaction, release_id: Id) -> JobOut:
    """Compare it with the release that is active now, on today's test images."""
    release = service.get_release(session, actor, release_id)
    return JobOut.model_validate(service.start_comparison(session, actor, release))


@router.post("/releases/{release_id}/activation")
def activate_release(actor: Admin, session: Transaction, release_id: Id) -> ReleaseOut:
    """It predicts new cases from now on, and again those that nobody has touched."""
    release = service.get_release(session, actor, release_id)
    service.activate(session, actor, release)
    return ReleaseOut.model_validate(release)
