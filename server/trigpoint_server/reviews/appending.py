"""The two things that happen to a case's reviews: one is added, or one is added and signed."""

from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.cases.leases import stop_clock
from trigpoint_server.cases.ranking import rank
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case, Prediction
from trigpoint_server.monitoring.counting import count_signature
from trigpoint_server.results.signing import report_signature
from trigpoint_server.reviews.decision import Decisions
from trigpoint_server.reviews.tables import Review


def append_review(
    actor: Actor, case: Case, decisions: Decisions, in_view: Prediction | None, signed: bool = False
) -> Review:
    case.revision += 1
    case.touched = True
    review = Review(
        revision=case.revision,
        account_id=actor.account_id,
        prediction_id=in_view.id if in_view else None,
        decisions=decisions,
        signed=signed,
        amendment=case.review.amendment if case.review else None,
    )
    case.reviews.append(review)
    return review


def sign(
    session: Session, actor: Actor, case: Case, decisions: Decisions, in_view: Prediction | None
) -> None:
    stop_clock(case)
    case.undergo(Change.SIGN)
    review = append_review(actor, case, decisions, in_view, signed=True)
    if case.awaits:
        case.awaits = None
        rank(case)
    session.flush()
    if review.amendment is None:
        count_signature(session, case, review)
    report_signature(session, case)
