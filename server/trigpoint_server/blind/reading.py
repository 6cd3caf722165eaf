"""Saving and signing a blind read."""

from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.blind.adjudication import distances_between, model_points
from trigpoint_server.blind.opinions import take_second_opinion
from trigpoint_server.blind.tables import BlindRead
from trigpoint_server.blind.turns import draft_of
from trigpoint_server.cases.states import Awaited, Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.monitoring.counting import count_blind_read
from trigpoint_server.reviews.appending import sign
from trigpoint_server.reviews.deciding import by_name, decided, require_checked
from trigpoint_server.reviews.schemas import ReviewIn


def save_blind_read(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    """That of a drawn case is a whole tracing by a person, so its signature signs the case."""
    decisions = decided(case, None, draft_of(actor, case), by_name(case, saved.landmarks))
    if saved.sign:
        require_checked(case, None, decisions, "signed")
    is_second_opinion = case.awaits is Awaited.SECOND_OPINION
    read = BlindRead(
        project_id=case.project_id,
        account_id=actor.account_id,
        decisions=decisions,
        signed=saved.sign,
        first_opinion=case.review if is_second_opinion else None,
    )
    case.blind_saves.append(read)

    if not saved.sign:
        case.undergo(Change.SAVE)
        case.revision, case.touched = case.revision + 1, True
        action = "case.saved_blind"
    elif is_second_opinion:
        take_second_opinion(session, actor, case, read)
        action = "case.second_opinion_given"
    else:
        read.distances = distances_between(case, model_points(case), decisions)
        count_blind_read(session, case, read)
        sign(session, actor, case, decisions, in_view=None)
        action = "case.signed"
    record(session, actor, action, case, revision=case.revision, blind=True)
