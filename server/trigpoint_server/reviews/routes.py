from fastapi import APIRouter

from trigpoint_server.accounts.access import Reviewer
from trigpoint_server.cases.schemas import CaseOut
from trigpoint_server.cases.service import get_case
from trigpoint_server.cases.views import show_case
from trigpoint_server.reviews.schemas import ReviewIn
from trigpoint_server.reviews.service import save_review
from trigpoint_server.web.dependencies import Id, Transaction

router = APIRouter(tags=["reviews"])


@router.put("/cases/{case_id}/review")
def review_case(actor: Reviewer, session: Transaction, case_id: Id, body: ReviewIn) -> CaseOut:
    """409 on a stale revision or a signed case; 422 on signing with a flag still unchecked."""
    case = get_case(session, actor, case_id)
    save_review(session, actor, case, body)
    return show_case(case)
