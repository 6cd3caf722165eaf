"""Destinations' secrets, encrypted with a key that is in neither the database nor a backup."""

import hashlib
import os
import secrets
from base64 import urlsafe_b64encode
from contextlib import suppress
from tempfile import NamedTemporaryFile

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import select, update

from trigpoint_server.core.settings import Settings
from trigpoint_server.installation import Installation
from trigpoint_server.models.pacs import Destination, UndeliveredError

KEY_FILE = "secret.key"
# The migration puts it before the secrets that were stored before there was a key.
_UNSEALED = "plain:"


def encrypt_secret(settings: Settings, secret: str) -> str:
    if not settings.secret_key:
        _make_key_file(settings)
    return _keys(settings)[0].encrypt(secret.encode()).decode()


def decrypt_secret(settings: Settings, sealed: str | None) -> str | None:
    if sealed is None or sealed.startswith(_UNSEALED):
        return sealed and sealed.removeprefix(_UNSEALED)
    for key in _keys(settings):
        with suppress(InvalidToken):
            return key.decrypt(sealed).decode()
    raise UndeliveredError(
        "its secret was stored under another key; give every process that TRIGPOINT_SECRET_KEY, "
        "or save the destination again with its secret"
    )


def can_decrypt(settings: Settings, sealed: str | None) -> bool:
    try:
        decrypt_secret(settings, sealed)
    except UndeliveredError:
        return False
    return True


def rotate_secrets(installation: Installation) -> None:
    """Brings every secret that can be read under the first key."""
    settings = installation.settings
    with installation.transaction() as session:
        for destination_id, sealed in session.execute(select(Destination.id, Destination.secret)).all():
            is_behind = sealed and can_decrypt(settings, sealed) and not _is_under_first_key(settings, sealed)
            if is_behind and (secret := decrypt_secret(settings, sealed)):
                unchanged = (Destination.id == destination_id, Destination.secret == sealed)
                session.execute(
                    update(Destination).where(*unchanged).values(secret=encrypt_secret(settings, secret))
                )


def _is_under_first_key(settings: Settings, sealed: str) -> bool:
    with suppress(InvalidToken, IndexError):
        return not sealed.startswith(_UNSEALED) and bool(_keys(settings)[0].decrypt(sealed))
    return False


def _keys(settings: Settings) -> list[Fernet]:
    """The first encrypts, and each may decrypt."""
    keys = settings.secret_key.get_secret_value().split(",") if settings.secret_key else []
    with suppress(FileNotFoundError):
        keys.append((settings.home / KEY_FILE).read_text())
    return [Fernet(urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest())) for key in keys]


def _make_key_file(settings: Settings) -> None:
    """Linked into place whole, so that of two processes one wins and both read the same."""
    if (settings.home / KEY_FILE).exists():
        return
    with NamedTemporaryFile("w", dir=settings.home) as draft, suppress(FileExistsError):
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, settings.home / KEY_FILE)
