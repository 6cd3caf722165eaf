"""Limits on guessing passwords, kept in the database so that every web process sees the same count.

A browser in which a person has logged in before carries their mark, and has an allowance of its own.
So guesses from elsewhere, even from the same address, cannot keep that person out.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, true
from sqlalchemy.orm import Session

from trigpoint_server.installation import Installation
from trigpoint_server.models.accounts import Account, LoginAttempt
from trigpoint_server.models.base import now

WINDOW = timedelta(minutes=15)
PER_NAME_AND_SOURCE = 5
PER_NAME = 25
PER_ADDRESS = 100


class ThrottledError(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.wait = wait


@dataclass(frozen=True)
class LoginAttemptSource:
    name_hash: str
    source: str
    """A marked browser, or else an address."""
    is_marked: bool


def hash_login(login: str) -> str:
    """Passwords get typed into the name's field, so no name is kept."""
    return hashlib.sha256(login.encode()).hexdigest()


def new_device_cookie(account: Account) -> str:
    return _mark(account, secrets.token_hex(8))


def is_device_cookie_of(account: Account, mark: str) -> bool:
    return hmac.compare_digest(_mark(account, mark.partition(".")[0]).encode(), mark.encode())


def _mark(account: Account, nonce: str) -> str:
    """Signed with the password's salted hash, so a new password voids it."""
    assert account.password_hash
    return f"{nonce}.{hmac.digest(account.password_hash.encode(), nonce.encode(), 'sha256').hex()[:32]}"


def admit_attempt(installation: Installation, guesser: LoginAttemptSource) -> None:
    """Counts the attempt as failed before it is judged, so that many at once gain nothing."""
    with installation.transaction() as session:
        if wait := _wait(session, guesser, true()):
            raise ThrottledError(wait)
        session.execute(delete(LoginAttempt).where(LoginAttempt.created_at < now() - WINDOW))
        session.add(attempt := LoginAttempt(**vars(guesser)))
    with installation.transaction() as session:
        if wait := _wait(session, guesser, LoginAttempt.id != attempt.id):
            session.execute(delete(LoginAttempt).where(LoginAttempt.id == attempt.id))
    if wait:
        raise ThrottledError(wait)


def clear_attempts(session: Session, hashed_name: str, source: str | None = None) -> None:
    attempts = delete(LoginAttempt).where(LoginAttempt.name_hash == hashed_name)
    session.execute(attempts if source is None else attempts.where(LoginAttempt.source == source))


def _wait(session: Session, guesser: LoginAttemptSource, counted: ColumnElement[bool]) -> timedelta:
    same_name, same_source = (
        LoginAttempt.name_hash == guesser.name_hash,
        LoginAttempt.source == guesser.source,
    )
    limits: list[tuple[ColumnElement[bool], int]] = [(same_name & same_source, PER_NAME_AND_SOURCE)]
    if not guesser.is_marked:
        limits += [(same_name & ~LoginAttempt.is_marked, PER_NAME), (same_source, PER_ADDRESS)]
    latest = select(LoginAttempt.created_at).where(counted).order_by(LoginAttempt.created_at.desc())
    filled_at = (session.scalar(latest.where(which).offset(most - 1).limit(1)) for which, most in limits)
    return max([timedelta(0), *(moment + WINDOW - now() for moment in filled_at if moment)])
