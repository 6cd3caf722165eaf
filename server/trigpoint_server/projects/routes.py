from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_ml.protocols.loading import built_in_names, load_protocol
from trigpoint_server.accounts.access import Admin, Reader
from trigpoint_server.accounts.actor import Role
from trigpoint_server.cases.service import count_awaited, count_cases
from trigpoint_server.monitoring.warning import warnings_of
from trigpoint_server.projects.protocols import chosen_protocol
from trigpoint_server.projects.schemas import ProjectIn, ProjectOut, ProjectSummary, ProtocolOut
from trigpoint_server.projects.service import add_project, get_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.releases.active import active_release
from trigpoint_server.web.dependencies import Transaction
from trigpoint_server.web.paging import Page, Paging, SortKey

router = APIRouter(tags=["projects"])


@router.get("/projects")
def list_projects(actor: Reader, session: Transaction, paging: Paging) -> Page[ProjectSummary]:
    projects = select(Project)
    if actor.role is not Role.ADMIN:
        projects = projects.where(Project.id.in_(actor.project_ids))
    return paging.read(session, projects, [SortKey(Project.id)], ProjectSummary.model_validate)


@router.post("/projects", status_code=201)
def create_project(actor: Admin, session: Transaction, body: ProjectIn) -> ProjectSummary:
    return ProjectSummary.model_validate(add_project(session, actor, body.slug, chosen_protocol(body)))


@router.get("/protocols")
def list_protocols(_: Admin) -> Page[ProtocolOut]:
    """Those that are built in."""
    return Page(
        items=[ProtocolOut.model_validate(load_protocol(name)) for name in built_in_names()], next=None
    )


@router.get("/projects/{slug}")
def read_project(actor: Reader, session: Transaction, slug: str) -> ProjectOut:
    project = get_project(session, actor, slug)
    release = active_release(session, project.id)
    return ProjectOut(
        **dict(ProjectSummary.model_validate(project)),
        active_release=release.number if release else None,
        cases=count_cases(session, project),
        awaited=count_awaited(session, project),
        calibration_in_doubt=bool(warnings_of(session, release)),
    )
