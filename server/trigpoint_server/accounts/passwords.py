"""Argon2id, at the library's own cost."""

import secrets
import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from trigpoint_server.refusals import RefusalError

SHORTEST_PASSWORD = 8

_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a morning's logins must not all run at once.
_one_at_a_time = threading.Lock()


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise RefusalError(f"a password needs at least {SHORTEST_PASSWORD} characters")
    with _one_at_a_time:
        return _hasher.hash(password)


def is_right(known_hash: str | None, password: str) -> bool:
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
