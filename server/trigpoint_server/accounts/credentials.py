"""Tokens and cookies. A token lasts until it is revoked; a login ends when it is old, or idle."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.accounts.tables import Account, Credential, memberships
from trigpoint_server.columns import now

# So that a busy login costs one write a minute, and not one a request.
_ACTIVITY_STEP = timedelta(minutes=1)
# Every request begins with this, so it is one statement and builds no objects.
_BY_HASH = (
    select(
        Credential.expires_at,
        Credential.active_at,
        Account.id,
        Account.name,
        Account.role,
        memberships.c.project_id,
    )
    .join_from(Credential, Account)
    .outerjoin(memberships)
    .where(Credential.secret_hash == bindparam("hash"))
)


def issue(session: Session, account: Account, lasts: timedelta | None) -> str:
    secret = f"trig_{secrets.token_urlsafe(32)}"
    credential = Credential(account=account, secret_hash=_hash(secret))
    if lasts:
        session.execute(delete(Credential).where(Credential.expires_at < now()))
        credential.expires_at, credential.active_at = now() + lasts, now()
    session.add(credential)
    return secret


def authenticate(session: Session, secret: str, idle: timedelta, longest_idle: timedelta) -> Actor | None:
    """`idle` is how long ago the person last did anything, so a page that polls keeps nothing alive."""
    rows = session.execute(_BY_HASH, {"hash": _hash(secret)}).all()
    if not rows:
        return None
    first = rows[0]
    if first.expires_at:
        if now() > min(first.expires_at, first.active_at + longest_idle):
            return None
        if (active_at := now() - idle) > first.active_at + _ACTIVITY_STEP:
            own = update(Credential).where(Credential.secret_hash == _hash(secret))
            session.execute(own.values(active_at=active_at))
    project_ids = frozenset(row.project_id for row in rows if row.project_id is not None)
    return Actor(first.id, first.name, first.role, project_ids)


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.secret_hash == _hash(secret)))


def revoke_all(session: Session, account: Account) -> None:
    session.execute(delete(Credential).where(Credential.account_id == account.id))


def _hash(secret: str) -> str:
    """256 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()
