from typing import Any

from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.tables import Account
from trigpoint_server.audit.service import record
from trigpoint_server.blind.turns import hindrance
from trigpoint_server.cases.leases import end_lease
from trigpoint_server.cases.predictions import predict_untouched
from trigpoint_server.cases.service import lock_at_revision
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.notes.tables import Note, NoteKind
from trigpoint_server.projects.service import lock_project
from trigpoint_server.refusals import RefusalError
from trigpoint_server.reviews.deciding import by_name
from trigpoint_server.reviews.decision import Decision
from trigpoint_server.reviews.schemas import LandmarkIn


def add_note(session: Session, actor: Actor, case: Case, kind: NoteKind, **content: Any) -> None:
    case.notes.append(Note(account_id=actor.account_id, kind=kind, **content))
    record(session, actor, f"case.{kind}", case)


def skip(session: Session, actor: Actor, case: Case) -> None:
    lock_project(session, case.project_id)
    end_lease(actor, case)
    add_note(session, actor, case, NoteKind.SKIP)


def refer(session: Session, actor: Actor, case: Case, colleague_id: int, text: str) -> None:
    lock_project(session, case.project_id)
    case.require(Change.SAVE)
    colleague = session.scalar(reviewers_of(case.project_id).where(Account.id == colleague_id))
    if colleague is None:
        raise RefusalError(f"account {colleague_id} is not a person who may review in this project")
    if case.awaits and hindrance(session, colleague.actor, case):
        raise RefusalError(
            f"{colleague.name} knows this case's points, and it waits for somebody who does not"
        )
    case.referred_to = colleague
    end_lease(actor, case)
    add_note(session, actor, case, NoteKind.REFERRAL, text=text, colleague=colleague)


def reject(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    lock_at_revision(session, case, revision)
    case.undergo(Change.REJECT)
    case.revision += 1
    add_note(session, actor, case, NoteKind.REJECTION, text=reason)


def reopen(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    lock_at_revision(session, case, revision)
    case.undergo(Change.REOPEN)
    case.revision += 1
    add_note(session, actor, case, NoteKind.REOPENING, text=reason)
    predict_untouched(session, case.project_id, Case.id == case.id)


def set_aside(session: Session, actor: Actor, case: Case, landmarks: list[LandmarkIn]) -> None:
    decisions = {
        name: Decision(status=each.status, x=each.x, y=each.y)
        for name, each in by_name(case, landmarks).items()
    }
    add_note(session, actor, case, NoteKind.SET_ASIDE, decisions=decisions)
