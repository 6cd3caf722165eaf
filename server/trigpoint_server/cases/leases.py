"""Who has a case open, so that two reviewers are not handed the same one.

A lease only steers people apart. It is the revision that stops one from overwriting the other.
"""

from datetime import timedelta

from sqlalchemy import ColumnElement, Select, exists, or_, select
from sqlalchemy.orm import Session, aliased

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.states import CaseState, Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.columns import now
from trigpoint_server.notes.tables import Note, NoteKind
from trigpoint_server.projects.service import lock_project

LEASE = timedelta(minutes=2)
SKIP_LASTS = timedelta(hours=12)


def take_lease(session: Session, actor: Actor, case: Case, take_over: bool = False) -> None:
    """Also renews one. Another's lease stands unless it is taken over, and a finished case needs none."""
    lock_project(session, case.project_id)
    is_taken = case.holder is not None and case.holder.id != actor.account_id
    if not case.allows(Change.SAVE) or (is_taken and not take_over):
        return
    if is_taken:
        record(session, actor, "case.taken_over", case, from_account=case.leased_to_id)
    case.leased_to_id, case.leased_until = actor.account_id, now() + LEASE
    session.flush()
    session.expire(case, ["leased_to"])


def end_lease(actor: Actor, case: Case) -> None:
    if case.leased_to_id == actor.account_id:
        case.leased_to, case.leased_until = None, None


def next_in_line(actor: Actor, project_id: int, after: int | None) -> Select[Case]:
    """Referrals to this person come first, and then the riskiest."""
    later = aliased(Note)
    referred_since = exists().where(
        later.case_id == Note.case_id, later.id > Note.id, later.kind == NoteKind.REFERRAL
    )
    skipped = Case.notes.any(
        (Note.kind == NoteKind.SKIP)
        & ~referred_since
        & (Note.account_id == actor.account_id)
        & (Note.created_at > now() - SKIP_LASTS)
    )
    conditions: list[ColumnElement[bool]] = [
        Case.project_id == project_id,
        Case.state == CaseState.OPEN,
        Case.id != after,
        or_(Case.leased_to_id.is_(None), Case.leased_to_id == actor.account_id, Case.leased_until < now()),
        or_(Case.referred_to_id.is_(None), Case.referred_to_id == actor.account_id),
        ~skipped,
    ]
    return select(Case).where(*conditions).order_by(Case.referred_to_id.is_(None), Case.risk.desc(), Case.id)


def hand_out(session: Session, actor: Actor, project_id: int, after: int | None) -> Case | None:
    lock_project(session, project_id)
    case = session.scalar(next_in_line(actor, project_id, after).limit(1))
    if case:
        take_lease(session, actor, case)
    return case
