"""Who may not see a case's points, and who has seen them. Every route that gives points out asks here."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, exists, insert, select
from sqlalchemy.orm import Session, aliased

from trigpoint_server.accounts.actor import PERMISSIONS, Actor, Permission
from trigpoint_server.blind.tables import Sighting
from trigpoint_server.cases.states import Awaited
from trigpoint_server.cases.tables import Case

_IDS_A_STATEMENT = 5000


def has_seen(
    account_id: SQLColumnExpression[int] | int | None, case_id: SQLColumnExpression[int] | int
) -> ColumnElement[bool]:
    return exists().where(Sighting.case_id == case_id, Sighting.account_id == account_id)


def withheld_from(actor: Actor) -> Select[int]:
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


def record_sightings(session: Session, actor: Actor, case_ids: Iterable[int]) -> None:
    """After this, the person can give no blind read of these cases."""
    remaining = iter(case_ids)
    while actor.account_id and (ids := set(islice(remaining, _IDS_A_STATEMENT))):
        own = select(Sighting.case_id).where(Sighting.account_id == actor.account_id)
        if new := ids - set(session.scalars(own.where(Sighting.case_id.in_(ids)))):
            session.execute(
                insert(Sighting), [{"case_id": id_, "account_id": actor.account_id} for id_ in new]
            )
