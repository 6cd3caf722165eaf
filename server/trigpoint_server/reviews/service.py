from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.tables import Account
from trigpoint_server.audit.service import record
from trigpoint_server.blind.adjudication import opinions_in_dispute, standing_decisions
from trigpoint_server.blind.reading import save_blind_read
from trigpoint_server.blind.turns import hindrance
from trigpoint_server.cases.service import lock_at_revision
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.refusals import ConflictError
from trigpoint_server.reviews.appending import append_review, sign
from trigpoint_server.reviews.deciding import by_name, decided, require_checked
from trigpoint_server.reviews.schemas import ReviewIn


def save_review(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    lock_at_revision(session, case, saved.revision)
    case.require(Change.SAVE)
    if reason := hindrance(session, actor, case):
        raise ConflictError(reason)
    if case.awaits_blind_reader:
        save_blind_read(session, actor, case, saved)
        return

    changes = by_name(case, saved.landmarks)
    decisions = decided(case, case.prediction, standing_decisions(case), changes)
    if saved.sign:
        require_checked(case, case.prediction, decisions, "signed", opinions_in_dispute(case))
        sign(session, actor, case, decisions, case.prediction)
    else:
        case.undergo(Change.SAVE)
        append_review(actor, case, decisions, case.prediction)
    statuses = {name: change.status for name, change in changes.items()}
    action = "case.signed" if saved.sign else "case.saved"
    record(session, actor, action, case, revision=case.revision, landmarks=statuses)


def amend(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    """The signed review stays as it is. The case waits for this person until it is signed again."""
    lock_at_revision(session, case, revision)
    case.undergo(Change.AMEND)
    assert case.review
    append_review(actor, case, case.review.decisions, case.prediction).amendment = reason
    case.referred_to = session.scalar(reviewers_of(case.project_id).where(Account.id == actor.account_id))
    record(session, actor, "case.amendment", case, revision=case.revision)
