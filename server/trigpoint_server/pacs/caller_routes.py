from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.accounts.access import Admin
from trigpoint_server.pacs import callers
from trigpoint_server.pacs.schemas import CallerIn, CallerOut, Callers
from trigpoint_server.pacs.tables import Caller
from trigpoint_server.projects.service import get_project
from trigpoint_server.web.dependencies import Here, Id, Transaction
from trigpoint_server.web.paging import Paging, SortKey

router = APIRouter(tags=["callers"])


@router.get("/projects/{slug}/callers")
def list_callers(
    actor: Admin, installation: Here, session: Transaction, slug: str, paging: Paging
) -> Callers:
    own = select(Caller).where(Caller.project_id == get_project(session, actor, slug).id)
    page = paging.read(session, own, [SortKey(Caller.id)], CallerOut.model_validate)
    return Callers(items=page.items, next=page.next, port=installation.dicom_port)


@router.post("/projects/{slug}/callers", status_code=201)
def add_caller(actor: Admin, session: Transaction, slug: str, body: CallerIn) -> CallerOut:
    """Lets it send to this project by C-STORE. 409 where the two titles already lead to a project."""
    return CallerOut.model_validate(
        callers.add_caller(session, actor, get_project(session, actor, slug), body)
    )


@router.delete("/callers/{caller_id}", status_code=204)
def remove_caller(actor: Admin, session: Transaction, caller_id: Id) -> None:
    callers.remove_caller(session, actor, caller_id)
