from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.api.dependencies import Admin, Context, Id, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.ingest import callers
from trigpoint_server.ingest.callers import CallerIn
from trigpoint_server.models.pacs import Caller
from trigpoint_server.projects import get_project

router = APIRouter(tags=["callers"])


class CallerOut(ResponseSchema):
    id: int
    calling_title: str
    called_title: str
    network: str


class Callers(Page[CallerOut]):
    port: int | None
    """Where this server takes C-STORE. Null while that is off."""


@router.get("/projects/{slug}/callers")
def list_callers(
    actor: Admin, installation: Context, session: Transaction, slug: str, paging: Paging
) -> Callers:
    own = select(Caller).where(Caller.project_id == get_project(session, actor, slug).id)
    page = paging.read(session, own, [Caller.id.asc()], CallerOut.model_validate)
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
