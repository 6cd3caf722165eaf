from fastapi import APIRouter

from trigpoint_server.api.dependencies import Context, Id, Reader, Reviewer, Transaction
from trigpoint_server.audit.events import record_view
from trigpoint_server.cases import workflow
from trigpoint_server.cases.history import History, show_history
from trigpoint_server.cases.lookup import get_case
from trigpoint_server.cases.reviews import ReasonIn, ReviewIn
from trigpoint_server.cases.views import CaseOut, show_case

router = APIRouter(tags=["reviews"])


@router.put("/cases/{case_id}/review")
def review_case(
    actor: Reviewer, session: Transaction, installation: Context, case_id: Id, body: ReviewIn
) -> CaseOut:
    """409 on a stale revision or a signed case; 422 on signing with a flag still unchecked.

    On a case that is `blind` it saves the caller's blind read. Signing a second opinion leaves the case open.
    """
    case = get_case(session, actor, case_id)
    if body.sign:
        installation.store.verify(case.image.latest_file_checksum, "the image's file")
    workflow.save_review(session, actor, case, body)
    session.commit()  # frees the project's lock, so that nobody waits while the answer is built
    return show_case(session, actor, case)


@router.post("/cases/{case_id}/amendment")
def amend_case(actor: Reviewer, session: Transaction, case_id: Id, body: ReasonIn) -> CaseOut:
    """Opens a signed case for a new review. Its signature stands until the next."""
    case = get_case(session, actor, case_id)
    workflow.start_amendment(session, actor, case, body.revision, body.reason)
    return show_case(session, actor, case)


@router.delete("/cases/{case_id}/amendment")
def cancel_amendment(actor: Reviewer, session: Transaction, case_id: Id, revision: int) -> CaseOut:
    """The case is signed again as it was. 409 if its image has been corrected since that signature."""
    case = get_case(session, actor, case_id)
    workflow.cancel_amendment(session, actor, case, revision)
    return show_case(session, actor, case)


@router.get("/cases/{case_id}/history")
def read_history(actor: Reader, session: Transaction, case_id: Id) -> History:
    case = get_case(session, actor, case_id)
    history = show_history(session, actor, case)
    record_view(session, actor, "case.viewed", case)
    return history
