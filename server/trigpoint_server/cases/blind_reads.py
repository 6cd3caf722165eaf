"""Blind reads: which cases are sampled, who may read one, and from whom its points are withheld."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import islice

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, exists, insert, select
from sqlalchemy.orm import Session, aliased

from trigpoint_server.accounts.accounts import select_reviewers
from trigpoint_server.audit.events import record
from trigpoint_server.core.permissions import PERMISSIONS, Actor, Permission, Role
from trigpoint_server.models.accounts import Account
from trigpoint_server.models.cases import BLIND, Awaited, Case
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import BlindRead, Decisions, Exposure, Review
from trigpoint_server.projects import lock_project

# JOINED: Drawing a project's share of cases for a blind read.


def sample_for_blind_read(case: Case) -> float | None:
    """The chance that it had, if it is drawn. Asked at its first prediction, which nobody has seen yet.

    The lot is a hash of the pixels: it owes nothing to the prediction, and a copy of the image that comes
    under another UID is drawn too, and so gives nothing away.
    """
    if case.project.cases_before_blind_reads:
        case.project.cases_before_blind_reads -= 1
        return None
    digest = sha256(f"{case.project.slug}/{case.image.pixel_checksum}/{case.frame}".encode()).digest()
    share = case.project.blind_share
    return share if int.from_bytes(digest[:6]) < share * 2**48 else None


def set_blind_share(session: Session, actor: Actor, project: Project, share: float) -> None:
    lock_project(session, project.id)
    if share != project.blind_share or project.cases_before_blind_reads:
        project.cases_before_blind_reads = 0
        before, project.blind_share = project.blind_share, share
        record(session, actor, "project.blind_share_changed", project, before=before, after=share)


# JOINED: Who may not see a case's points, and who has seen them. Every route that gives points out asks
# here.


_IDS_A_STATEMENT = 5000


def has_seen(
    account_id: SQLColumnExpression[int] | int | None, case_id: SQLColumnExpression[int] | int
) -> ColumnElement[bool]:
    return exists().where(Exposure.case_id == case_id, Exposure.account_id == account_id)


def select_withheld_cases(actor: Actor) -> Select[int]:
    """The ids of the cases whose points this person must not be sent.

    A drawn case is withheld from everybody, so that nobody can choose which ones get their blind read. One
    that waits for a second opinion is withheld from those who could give it.
    """
    case = aliased(Case)
    is_withheld = case.awaits == Awaited.BLIND_READ
    if _may_review(actor):
        is_withheld |= (case.awaits == Awaited.SECOND_OPINION) & ~has_seen(actor.account_id, case.id)
    return select(case.id).where(is_withheld)


def is_withheld(session: Session, actor: Actor, case: Case) -> bool:
    """The same rule for one case, as it was loaded: a read that is signed meanwhile must not reveal it."""
    if not case.awaits_blind_reader:
        return False
    if case.awaits is Awaited.BLIND_READ:
        return True
    return _may_review(actor) and not session.scalar(select(has_seen(actor.account_id, case.id)))


def _may_review(actor: Actor) -> bool:
    return Permission.REVIEW in PERMISSIONS[actor.role]


def record_exposures(session: Session, actor: Actor, case_ids: Iterable[int]) -> None:
    """After this, the person can give no blind read of these cases."""
    remaining = iter(case_ids)
    while actor.account_id and (ids := set(islice(remaining, _IDS_A_STATEMENT))):
        own = select(Exposure.case_id).where(Exposure.account_id == actor.account_id)
        if new := ids - set(session.scalars(own.where(Exposure.case_id.in_(ids)))):
            session.execute(
                insert(Exposure), [{"case_id": id_, "account_id": actor.account_id} for id_ in new]
            )


# JOINED: Who may give the blind read, the second opinion or the adjudication that a case awaits.


_HINDRANCES = {
    Awaited.BLIND_READ: "this case waits for a blind read, and you have seen points of it",
    Awaited.SECOND_OPINION: "this case waits for a second opinion from somebody who has not seen its points",
    Awaited.ADJUDICATION: "this case waits for a third person or an admin to adjudicate between its readers",
}


def is_eligible(actor: Actor) -> ColumnElement[bool]:
    """For cases that await something."""
    me = actor.account_id
    is_party = BlindRead.first_opinion.has(Review.account_id == me) | (BlindRead.account_id == me)
    gave_an_opinion = Case.blind_saves.any(BlindRead.signed & is_party)
    return (Case.awaits.in_(BLIND) & ~has_seen(me, Case.id)) | (
        (Case.awaits == Awaited.ADJUDICATION) & ~gave_an_opinion
    )


def blocked_reason(session: Session, actor: Actor, case: Case) -> str | None:
    """An admin may always adjudicate, or a team of two could settle nothing."""
    if case.awaits is None or (case.awaits is Awaited.ADJUDICATION and actor.role is Role.ADMIN):
        return None
    is_turn = session.scalar(select(Case.id).where(Case.id == case.id, is_eligible(actor)))
    return None if is_turn else _HINDRANCES[case.awaits]


def select_second_readers(actor: Actor, case: Case) -> Select[Account]:
    return select_reviewers(case.project_id).where(
        Account.id != actor.account_id, ~has_seen(Account.id, case.id)
    )


def blind_draft(actor: Actor, case: Case) -> Decisions:
    """Each blind reader has their own, so whoever takes a case over starts afresh."""
    own = (each.decisions for each in reversed(case.blind_saves) if each.account_id == actor.account_id)
    return next(own, {})
