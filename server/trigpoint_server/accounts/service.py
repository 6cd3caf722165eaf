from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.accounts import throttle
from trigpoint_server.accounts.actor import Actor, Role
from trigpoint_server.accounts.credentials import issue, revoke_all
from trigpoint_server.accounts.passwords import hash_password
from trigpoint_server.accounts.tables import Account
from trigpoint_server.audit.service import record
from trigpoint_server.projects.service import get_project
from trigpoint_server.refusals import ConflictError, NotFoundError, RefusalError

LONGEST_NAME = 200


def add_user(
    session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str], password: str
) -> Account:
    require_a_persons_role(role)
    if find_user(session, name):
        raise ConflictError(f"there is already a user named {name!r}")
    password_hash = hash_password(password)
    account = _add_account(session, actor, name, role, slugs)
    account.login, account.password_hash = login_of(name), password_hash
    return account


def require_a_persons_role(role: Role) -> None:
    if role in (Role.SENDER, Role.MONITOR):
        raise RefusalError(f"a {role} is a program, so give it a token and no password")


def add_token(session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str]) -> str:
    return issue(session, _add_account(session, actor, name, role, slugs), lasts=None)


def find_user(session: Session, name: str) -> Account | None:
    return session.scalar(select(Account).where(Account.login == login_of(name)))


def set_password(session: Session, actor: Actor, name: str, password: str) -> None:
    """Also ends the user's logins, and any wait that wrong passwords have caused."""
    account = find_user(session, name)
    if account is None:
        raise NotFoundError(f"there is no user named {name!r}")
    account.password_hash = hash_password(password)
    revoke_all(session, account)
    throttle.forgive(session, throttle.name_hash(login_of(name)))
    record(session, actor, "account.password_changed", account)


def _add_account(session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str]) -> Account:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise RefusalError(f"a name needs 1 to {LONGEST_NAME} printable characters")
    projects = [get_project(session, actor, slug) for slug in dict.fromkeys(slugs)]
    account = Account(name=name, role=role, projects=projects)
    session.add(account)
    record(session, actor, "account.added", account, name=name, role=role, projects=list(slugs))
    return account


def login_of(name: str) -> str:
    return name.strip().casefold()
