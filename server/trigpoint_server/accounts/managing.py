"""Changing an account. None is ever deleted, since reviews and the audit trail name it."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor, Role
from trigpoint_server.accounts.credentials import revoke_all
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.schemas import AccountChange
from trigpoint_server.accounts.service import require_a_persons_role, set_password
from trigpoint_server.accounts.tables import Account
from trigpoint_server.audit.service import record
from trigpoint_server.cases.tables import Case
from trigpoint_server.projects.service import get_project
from trigpoint_server.refusals import ConflictError, NotFoundError, RefusalError


def change_account(session: Session, actor: Actor, account_id: int, change: AccountChange) -> Account:
    account = session.get(Account, account_id)
    if account is None:
        raise NotFoundError(f"there is no account {account_id}")
    if account.id == actor.account_id and (change.disabled or change.role not in (None, Role.ADMIN)):
        raise ConflictError("you would lock yourself out; ask another admin to do this")
    if account.is_program and change.password is not None:
        raise RefusalError("a token has no password")
    if account.is_program and account.disabled and change.disabled is False:
        raise ConflictError("a revoked token is gone for good; add a new one")

    if change.role:
        if not account.is_program:
            require_a_persons_role(change.role)
        account.role = change.role
    if change.projects is not None:
        account.projects = [get_project(session, actor, slug) for slug in dict.fromkeys(change.projects)]
    if change.disabled is not None:
        account.disabled = change.disabled
    if account.disabled:
        revoke_all(session, account)
    if change.password is not None:
        set_password(session, actor, account.name, change.password)
    if details := change.model_dump(exclude={"password"}, exclude_none=True):
        record(session, actor, "account.changed", account, **details)
    _return_referrals(session, account)
    return account


def _return_referrals(session: Session, account: Account) -> None:
    """A case that waits for someone who can no longer review it would be handed to nobody."""
    theirs = Case.referred_to_id == account.id
    for project_id in session.scalars(select(Case.project_id).where(theirs).distinct()).all():
        if session.scalar(reviewers_of(project_id).where(Account.id == account.id)) is None:
            session.execute(
                update(Case).where(theirs, Case.project_id == project_id).values(referred_to_id=None)
            )
