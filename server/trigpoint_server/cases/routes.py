from fastapi import APIRouter, Response
from sqlalchemy import select

from trigpoint_server.accounts.access import Reader
from trigpoint_server.audit.service import record_look
from trigpoint_server.cases.schemas import CaseOut, CaseSummary
from trigpoint_server.cases.service import get_case
from trigpoint_server.cases.states import CaseState
from trigpoint_server.cases.tables import Case
from trigpoint_server.cases.views import show_case, summarise_case
from trigpoint_server.projects.service import get_project
from trigpoint_server.studies.pixels import as_png, stored_pixels
from trigpoint_server.studies.tables import Image
from trigpoint_server.web.dependencies import Here, Id, Transaction
from trigpoint_server.web.paging import Page, Paging, SortKey

router = APIRouter(tags=["cases"])

_RISKIEST_FIRST = [SortKey(Case.risk, descending=True), SortKey(Case.id)]


class Png(Response):
    media_type = "image/png"


@router.get("/projects/{slug}/cases")
def list_cases(
    actor: Reader,
    session: Transaction,
    slug: str,
    paging: Paging,
    state: CaseState | None = None,
    sop_instance_uid: str | None = None,
) -> Page[CaseSummary]:
    """The worklist: riskiest first, then oldest first."""
    project = get_project(session, actor, slug)
    cases = select(Case).where(Case.project_id == project.id)
    if state:
        cases = cases.where(Case.state == state)
    if sop_instance_uid:
        cases = cases.join(Image).where(
            Image.project_id == project.id, Image.sop_instance_uid == sop_instance_uid
        )
    page = paging.read(session, cases, _RISKIEST_FIRST, summarise_case)
    record_look(session, actor, "worklist.viewed", project)
    return page


@router.get("/cases/{case_id}")
def read_case(actor: Reader, session: Transaction, case_id: Id) -> CaseOut:
    case = get_case(session, actor, case_id)
    shown = show_case(case)
    record_look(session, actor, "case.viewed", case)
    return shown


@router.get("/cases/{case_id}/image", response_class=Png)
def read_case_image(actor: Reader, installation: Here, case_id: Id) -> Png:
    """The frame at full size, in 8-bit grey as the model saw it."""
    with installation.transaction() as session:
        case = get_case(session, actor, case_id)
        record_look(session, actor, "image.viewed", case)
    return Png(as_png(stored_pixels(installation.store, case.image, case.frame)))
