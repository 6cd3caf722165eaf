"""Passwords, tokens and login cookies."""

import hashlib
import secrets
import threading
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.models.accounts import Account, Credential, memberships
from trigpoint_server.models.base import now

# JOINED: Argon2id, at the library's own cost.


MIN_PASSWORD_LENGTH = 8

_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a morning's logins must not all run at once.
_one_at_a_time = threading.Lock()


def hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise RequestError(f"a password needs at least {MIN_PASSWORD_LENGTH} characters")
    with _one_at_a_time:
        return _hasher.hash(password)


def verify_password(known_hash: str | None, password: str) -> bool:
    """An unknown name takes as long as a wrong password, and so is not given away."""
    known_hash = known_hash or _decoy_hash()
    try:
        with _one_at_a_time:
            return _hasher.verify(known_hash, password)
    except VerificationError:
        return False


@cache
def _decoy_hash() -> str:
    return hash_password(secrets.token_urlsafe())


# JOINED: Tokens and cookies. A token lasts until it is revoked; a login ends when it is old, or idle.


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


def issue_credential(session: Session, account: Account, lasts: timedelta | None) -> str:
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


def revoke_credential(session: Session, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.secret_hash == _hash(secret)))


def revoke_all_credentials(session: Session, account: Account) -> None:
    session.execute(delete(Credential).where(Credential.account_id == account.id))


def _hash(secret: str) -> str:
    """256 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()
