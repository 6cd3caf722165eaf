"""Asking for a second opinion, and what follows from it."""

from sqlalchemy import Select
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.tables import Account
from trigpoint_server.blind.adjudication import distances_between, is_within, model_points, standing_decisions
from trigpoint_server.blind.schemas import SecondOpinionIn
from trigpoint_server.blind.tables import BlindRead
from trigpoint_server.blind.withholding import has_seen, record_sightings
from trigpoint_server.cases.leases import end_lease
from trigpoint_server.cases.ranking import rank
from trigpoint_server.cases.service import lock_at_revision
from trigpoint_server.cases.states import Awaited, Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.notes.service import add_note
from trigpoint_server.notes.tables import NoteKind
from trigpoint_server.projects.service import lock_project
from trigpoint_server.refusals import ConflictError, RefusalError
from trigpoint_server.reviews.appending import append_review
from trigpoint_server.reviews.deciding import require_checked


def second_readers(actor: Actor, case: Case) -> Select[Account]:
    return reviewers_of(case.project_id).where(Account.id != actor.account_id, ~has_seen(Account.id, case.id))


def ask_for_second_opinion(session: Session, actor: Actor, case: Case, asked: SecondOpinionIn) -> None:
    """The points as they stand are this person's opinion, and stay so until the second is given."""
    lock_at_revision(session, case, asked.revision)
    case.undergo(Change.SAVE)
    if case.awaits:
        raise ConflictError(f"case {case.id} still waits for its {case.awaits.replace('_', ' ')}")
    if case.image.spacing is None:
        raise RefusalError(
            "opinions are compared in mm, and the spacing is unknown; calibrate on a ruler first"
        )
    decisions = standing_decisions(case)
    require_checked(case, case.prediction, decisions, "sent for a second opinion")
    colleague = None
    if asked.colleague_id is not None:
        colleague = session.scalar(second_readers(actor, case).where(Account.id == asked.colleague_id))
        if colleague is None:
            raise RefusalError(f"account {asked.colleague_id} has seen these points, or may not review here")

    append_review(actor, case, decisions, case.prediction)
    record_sightings(session, actor, [case.id])
    _pass_on(actor, case, Awaited.SECOND_OPINION, colleague)
    add_note(session, actor, case, NoteKind.SECOND_OPINION_ASKED, colleague=colleague)


def withdraw_request(session: Session, actor: Actor, case: Case) -> None:
    lock_project(session, case.project_id)
    if case.awaits is not Awaited.SECOND_OPINION:
        raise ConflictError(f"case {case.id} waits for no second opinion")
    case.revision += 1
    _pass_on(actor, case, None, None)
    add_note(session, actor, case, NoteKind.SECOND_OPINION_WITHDRAWN)


def take_second_opinion(session: Session, actor: Actor, case: Case, read: BlindRead) -> None:
    """Within the tolerance throughout, the case returns to the first reader to be signed."""
    first, protocol = read.first_opinion, case.project.protocol
    assert first
    apart = distances_between(case, model_points(case) | first.decisions, read.decisions)
    read.distances = {name: distance for name, distance in apart.items() if name in first.decisions}
    read.disputed = [
        name for name in protocol.names if not is_within(apart.get(name, 0), protocol.tolerance_mm)
    ]
    case.revision += 1
    if read.disputed:
        _pass_on(actor, case, Awaited.ADJUDICATION, None)
    else:
        asker = session.scalar(reviewers_of(case.project_id).where(Account.id == first.account_id))
        _pass_on(actor, case, None, asker)


def _pass_on(actor: Actor, case: Case, awaits: Awaited | None, to: Account | None) -> None:
    end_lease(actor, case)
    case.awaits, case.referred_to = awaits, to
    rank(case)
