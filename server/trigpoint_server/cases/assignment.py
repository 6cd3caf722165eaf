"""Which case a reviewer gets next, and the lease that keeps others from getting it too."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import ColumnElement, exists, or_, select
from sqlalchemy.orm import Session, aliased

from trigpoint_server.audit.events import record
from trigpoint_server.cases.blind_reads import blocked_reason, is_eligible
from trigpoint_server.cases.states import Transition, allows_transition
from trigpoint_server.cases.worklist import ORDERS
from trigpoint_server.core.permissions import Actor
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import LEASE, LEASE_HORIZON, Awaited, Case, CaseState
from trigpoint_server.models.reviews import Note, NoteKind
from trigpoint_server.projects import active_release, lock_project

# JOINED: Who has a case open, so that two reviewers are not handed the same one.
#
# A lease only steers people apart. It is the revision that stops one from overwriting the other.


def take_lease(session: Session, actor: Actor, case: Case, take_over: bool = False) -> None:
    """Takes or renews one, under the project's lock.

    Another's lease stands unless it is taken over, and a finished case needs none.
    """
    is_taken = case.holder is not None and case.holder.id != actor.account_id
    if (
        not allows_transition(case, Transition.SAVE)
        or (is_taken and not take_over)
        or blocked_reason(session, actor, case)
    ):
        return
    if is_taken:
        record(session, actor, "case.taken_over", case, from_account=case.leased_to_id)
    add_lease_time(case)
    case.leased_to_id, case.leased_until = actor.account_id, now() + LEASE
    session.flush()
    session.expire(case, ["leased_to"])


def end_lease(actor: Actor, case: Case) -> None:
    if case.leased_to_id == actor.account_id:
        add_lease_time(case)
        case.leased_to, case.leased_until = None, None


def add_lease_time(case: Case) -> None:
    """Before a lease is renewed or ended. Of one that ran out, nobody knows when its holder left."""
    if case.leased_until and timedelta() < (left := case.leased_until - now()) <= LEASE:
        case.seconds_open += (LEASE - left).total_seconds()


# JOINED: Which case a reviewer gets next.


SKIP_LASTS = timedelta(hours=12)

Priority = Literal["riskiest", "instructive"]


def find_next_case(
    session: Session, actor: Actor, project_id: int, after: int | None, order: Priority | None
) -> Case | None:
    """One query a line, so that each can follow an index and stop at its first row."""
    order = order or ("riskiest" if active_release(session, project_id) else "instructive")
    keys = ORDERS[order]
    free = select(Case).where(
        Case.project_id == project_id,
        Case.state == CaseState.OPEN,
        Case.id != after,
        or_(
            Case.leased_to_id.is_(None),
            Case.leased_to_id == actor.account_id,
            ~Case.leased_until.between(now(), now() + LEASE_HORIZON),
        ),
        ~_is_skipped_by(actor),
    )
    anybodys = free.where(Case.referred_to_id.is_(None))
    lines = (
        free.where(Case.referred_to_id == actor.account_id).order_by(*keys),
        anybodys.where(Case.awaits.in_(list(Awaited)), is_eligible(actor)).order_by(Case.id),
        anybodys.where(Case.awaits.is_(None)).order_by(*keys),
    )
    return next(filter(None, (session.scalar(line.limit(1)) for line in lines)), None)


def assign_next_case(
    session: Session, actor: Actor, project_id: int, after: int | None, order: Priority | None
) -> Case | None:
    lock_project(session, project_id)
    case = find_next_case(session, actor, project_id, after, order)
    if case:
        take_lease(session, actor, case)
    return case


def _is_skipped_by(actor: Actor) -> ColumnElement[bool]:
    later = aliased(Note)
    referred_since = exists().where(
        later.case_id == Note.case_id, later.id > Note.id, later.kind == NoteKind.REFERRAL
    )
    return Case.notes.any(
        (Note.kind == NoteKind.SKIP)
        & ~referred_since
        & (Note.account_id == actor.account_id)
        & (Note.created_at > now() - SKIP_LASTS)
    )
