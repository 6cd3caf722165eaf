from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_ml.protocols.protocol import built_in_names, load_protocol
from trigpoint_server.api.dependencies import Admin, Reader, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.cases.lookup import count_awaited, count_cases
from trigpoint_server.core.permissions import Role
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Awaited, CaseState
from trigpoint_server.models.projects import Project
from trigpoint_server.monitoring.drift import list_drift_warnings
from trigpoint_server.projects import (
    ProjectIn,
    ProtocolOut,
    active_release,
    add_project,
    get_project,
    load_requested_protocol,
)

router = APIRouter(tags=["projects"])


class ProjectSummary(ResponseSchema):
    id: int
    slug: str
    protocol: ProtocolOut
    protocol_version: int
    synthetic: bool
    """The demo's images, which are drawn and show no real patient."""
    blind_share: float
    """Of new cases, to be drawn for a blind read."""
    cases_before_blind_reads: int
    """How many more cases are predicted before drawing begins. Setting the share makes it 0."""


@router.get("/projects")
def list_projects(actor: Reader, session: Transaction, paging: Paging) -> Page[ProjectSummary]:
    projects = select(Project)
    if actor.role is not Role.ADMIN:
        projects = projects.where(Project.id.in_(actor.project_ids))
    return paging.read(session, projects, [Project.id.asc()], ProjectSummary.model_validate)


@router.post("/projects", status_code=201)
def create_project(actor: Admin, session: Transaction, body: ProjectIn) -> ProjectSummary:
    return ProjectSummary.model_validate(
        add_project(session, actor, body.slug, load_requested_protocol(body))
    )


@router.get("/protocols")
def list_protocols(_: Admin) -> Page[ProtocolOut]:
    """Those that are built in."""
    return Page(
        items=[ProtocolOut.model_validate(load_protocol(name)) for name in built_in_names()], next=None
    )


class ProjectOut(ProjectSummary):
    active_release: int | None
    """Its number."""
    cases: dict[CaseState, int]
    awaited: dict[Awaited, int]
    """How many of the open cases wait for each."""
    calibration_in_doubt: bool
    """Whether monitoring warns of the active release."""


@router.get("/projects/{slug}")
def read_project(actor: Reader, session: Transaction, slug: str) -> ProjectOut:
    project = get_project(session, actor, slug)
    release = active_release(session, project.id)
    return ProjectOut(
        **dict(ProjectSummary.model_validate(project)),
        active_release=release.number if release else None,
        cases=count_cases(session, project),
        awaited=count_awaited(session, project),
        calibration_in_doubt=bool(list_drift_warnings(session, release)),
    )
