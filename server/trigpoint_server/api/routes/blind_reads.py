from fastapi import APIRouter
from pydantic import Field

from trigpoint_server.api.dependencies import Admin, Id, Reader, Reviewer, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.routes.accounts import Colleague
from trigpoint_server.cases import workflow
from trigpoint_server.cases.blind_reads import select_second_readers, set_blind_share
from trigpoint_server.cases.lookup import get_case
from trigpoint_server.cases.reviews import SecondOpinionIn
from trigpoint_server.cases.views import CaseOut, show_case
from trigpoint_server.core.schemas import RequestSchema
from trigpoint_server.models.accounts import Account
from trigpoint_server.monitoring.agreement import Agreement, measure_agreement
from trigpoint_server.projects import get_project

router = APIRouter(tags=["blind reads"])


class BlindShare(RequestSchema):
    share: float = Field(ge=0, le=1)
    """Of the cases that are first predicted from now on. Those that are drawn already stay so."""


@router.put("/projects/{slug}/blind-share")
def change_blind_share(actor: Admin, session: Transaction, slug: str, body: BlindShare) -> BlindShare:
    set_blind_share(session, actor, get_project(session, actor, slug), body.share)
    return body


@router.get("/projects/{slug}/agreement")
def read_agreement(actor: Reader, session: Transaction, slug: str) -> Agreement:
    """Over the latest 2,000 second opinions, and as many blind reads."""
    return measure_agreement(session, get_project(session, actor, slug))


@router.get("/cases/{case_id}/second-readers")
def list_second_readers(
    actor: Reviewer, session: Transaction, case_id: Id, paging: Paging
) -> Page[Colleague]:
    """The colleagues who have not seen its points."""
    readers = select_second_readers(actor, get_case(session, actor, case_id))
    return paging.read(session, readers, [Account.id.asc()], Colleague.model_validate)


@router.post("/cases/{case_id}/second-opinion")
def ask_for_second_opinion(
    actor: Reviewer, session: Transaction, case_id: Id, body: SecondOpinionIn
) -> CaseOut:
    """422 while a flag is unchecked. The second reader saves and signs as for any review."""
    case = get_case(session, actor, case_id)
    workflow.ask_for_second_opinion(session, actor, case, body)
    return show_case(session, actor, case)


@router.delete("/cases/{case_id}/second-opinion")
def withdraw_second_opinion(actor: Reviewer, session: Transaction, case_id: Id) -> CaseOut:
    """Takes back a request that has not been answered."""
    case = get_case(session, actor, case_id)
    workflow.cancel_second_opinion(session, actor, case)
    return show_case(session, actor, case)
