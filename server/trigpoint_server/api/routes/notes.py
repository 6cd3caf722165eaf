from fastapi import APIRouter
from pydantic import Field

from trigpoint_server.api.dependencies import Id, Reviewer, Transaction
from trigpoint_server.cases import workflow
from trigpoint_server.cases.lookup import get_case
from trigpoint_server.cases.reviews import LandmarkIn, ReasonIn
from trigpoint_server.cases.views import CaseOut, show_case
from trigpoint_server.core.schemas import OptionalText, RequestSchema, RowId, Text
from trigpoint_server.models.reviews import NoteKind

router = APIRouter(tags=["notes"], prefix="/cases/{case_id}")


class CommentIn(RequestSchema):
    text: Text


@router.post("/comments", status_code=204)
def comment_on_case(actor: Reviewer, session: Transaction, case_id: Id, body: CommentIn) -> None:
    """In any state. The case's history shows it."""
    workflow.add_note(session, actor, get_case(session, actor, case_id), NoteKind.COMMENT, text=body.text)


@router.post("/skip", status_code=204)
def skip_case(actor: Reviewer, session: Transaction, case_id: Id) -> None:
    """It stays on the worklist, and is not handed to this person again for twelve hours."""
    workflow.skip_case(session, actor, get_case(session, actor, case_id))


class ReferralIn(RequestSchema):
    colleague_id: RowId
    """One of the project's reviewers."""
    text: OptionalText = ""


@router.post("/referral", status_code=204)
def refer_case(actor: Reviewer, session: Transaction, case_id: Id, body: ReferralIn) -> None:
    """It is handed to that colleague first, and to nobody else."""
    workflow.refer_case(session, actor, get_case(session, actor, case_id), body.colleague_id, body.text)


@router.post("/rejection")
def reject_case(actor: Reviewer, session: Transaction, case_id: Id, body: ReasonIn) -> CaseOut:
    """The image is unfit. Its points are kept, and teach nothing."""
    case = get_case(session, actor, case_id)
    workflow.reject_case(session, actor, case, body.revision, body.reason)
    return show_case(session, actor, case)


@router.post("/reopening")
def reopen_case(actor: Reviewer, session: Transaction, case_id: Id, body: ReasonIn) -> CaseOut:
    """Takes a rejection back."""
    case = get_case(session, actor, case_id)
    workflow.reopen_case(session, actor, case, body.revision, body.reason)
    return show_case(session, actor, case)


class SetAsideIn(RequestSchema):
    landmarks: list[LandmarkIn] = Field(min_length=1)


@router.post("/set-aside", status_code=204)
def set_version_aside(actor: Reviewer, session: Transaction, case_id: Id, body: SetAsideIn) -> None:
    """Keeps in the history the decisions that gave way in a conflict. The case's points do not change."""
    workflow.set_points_aside(session, actor, get_case(session, actor, case_id), body.landmarks)
