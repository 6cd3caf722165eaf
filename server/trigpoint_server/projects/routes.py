from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.accounts.access import Reader
from trigpoint_server.accounts.actor import Role
from trigpoint_server.cases.service import count_cases
from trigpoint_server.projects.schemas import ProjectOut, ProjectSummary
from trigpoint_server.projects.service import get_project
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


@router.get("/projects/{slug}")
def read_project(actor: Reader, session: Transaction, slug: str) -> ProjectOut:
    project = get_project(session, actor, slug)
    release = active_release(session, project.id)
    return ProjectOut(
        **dict(ProjectSummary.model_validate(project)),
        active_release=release.number if release else None,
        cases=count_cases(session, project),
    )
