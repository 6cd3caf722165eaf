import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import NOBODY, Actor, Role
from trigpoint_server.accounts.tables import Account, Credential, memberships
from trigpoint_server.audit.service import record
from trigpoint_server.columns import now
from trigpoint_server.projects.service import get_project
from trigpoint_server.refusals import ConflictError, NotFoundError, RefusalError

LOGIN_LASTS = timedelta(hours=12)
SHORTEST_PASSWORD = 8
LONGEST_NAME = 200

_hasher = PasswordHasher()
# Every request begins with this, so it is one statement and builds no objects.
_BY_HASH = (
    select(Credential.expires_at, Account.id, Account.name, Account.role, memberships.c.project_id)
    .join_from(Credential, Account)
    .outerjoin(memberships)
    .where(Credential.secret_hash == bindparam("hash"))
)


def add_user(
    session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str], password: str
) -> Account:
    require_a_persons_role(role)
    if find_user(session, name):
        raise ConflictError(f"there is already a user named {name!r}")
    password_hash = _hash_password(password)
    account = _add_account(session, actor, name, role, slugs)
    account.login, account.password_hash = _login(name), password_hash
    return account


def require_a_persons_role(role: Role) -> None:
    if role is Role.SENDER:
        raise RefusalError("a sender is a program, so give it a token and no password")


def add_token(session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str]) -> str:
    return _issue(session, _add_account(session, actor, name, role, slugs), lasts=None)


def find_user(session: Session, name: str) -> Account | None:
    return session.scalar(select(Account).where(Account.login == _login(name)))


def set_password(session: Session, actor: Actor, name: str, password: str) -> None:
    """Also ends the user's logins."""
    account = find_user(session, name)
    if account is None:
        raise NotFoundError(f"there is no user named {name!r}")
    account.password_hash = _hash_password(password)
    session.execute(delete(Credential).where(Credential.account_id == account.id))
    record(session, actor, "account.password_changed", account)


def log_in(session: Session, name: str, password: str) -> tuple[Actor, str] | None:
    """The user and their cookie's secret. None rather than an error, so that the failure's record commits."""
    account = find_user(session, name)
    known_hash = account.password_hash if account and not account.disabled else None
    try:
        # An unknown name takes as long as a wrong password, and so is not given away.
        _hasher.verify(known_hash or _decoy_hash(), password)
    except VerificationError:
        record(session, NOBODY, "login.failed", account)
        return None
    assert account
    session.execute(delete(Credential).where(Credential.expires_at < now()))
    record(session, account.actor, "login.succeeded", account)
    return account.actor, _issue(session, account, LOGIN_LASTS)


def log_out(session: Session, actor: Actor, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.secret_hash == _hash_secret(secret)))
    record(session, actor, "login.ended")


def authenticate(session: Session, secret: str) -> Actor | None:
    rows = session.execute(_BY_HASH, {"hash": _hash_secret(secret)}).all()
    if not rows or (rows[0].expires_at and rows[0].expires_at < now()):
        return None
    project_ids = frozenset(row.project_id for row in rows if row.project_id is not None)
    return Actor(rows[0].id, rows[0].name, rows[0].role, project_ids)


def _add_account(session: Session, actor: Actor, name: str, role: Role, slugs: Sequence[str]) -> Account:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise RefusalError(f"a name needs 1 to {LONGEST_NAME} printable characters")
    projects = [get_project(session, actor, slug) for slug in dict.fromkeys(slugs)]
    account = Account(name=name, role=role, projects=projects)
    session.add(account)
    record(session, actor, "account.added", account, name=name, role=role, projects=list(slugs))
    return account


def _issue(session: Session, account: Account, lasts: timedelta | None) -> str:
    secret = f"trig_{secrets.token_urlsafe(32)}"
    expires_at = now() + lasts if lasts else None
    session.add(Credential(account=account, secret_hash=_hash_secret(secret), expires_at=expires_at))
    return secret


def _login(name: str) -> str:
    return name.strip().casefold()


def _hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise RefusalError(f"a password needs at least {SHORTEST_PASSWORD} characters")
    return _hasher.hash(password)


def _hash_secret(secret: str) -> str:
    """256 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_urlsafe())
