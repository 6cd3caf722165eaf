"""What every kind of destination implements."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from pydantic import ConfigDict

from trigpoint_ml.types import Record
from trigpoint_server.core.errors import RequestError
from trigpoint_server.delivery.events import WebhookEvent

_MAX_SECRET_LENGTH = 8000


class SecretSource(StrEnum):
    NONE = "none"
    ENTERED = "entered"
    """An admin may enter a password or a token."""
    GENERATED = "generated"
    """Trigpoint makes a key, and shows it once."""


@dataclass(frozen=True)
class Message:
    """What one delivery carries."""

    event: WebhookEvent
    files: Sequence[bytes] = ()
    """DICOM instances. They are read only for a kind that `takes_files`."""


def _describe_secret(schema: dict[str, Any], kind: type["DestinationKind"]) -> None:
    schema["x-secret"] = kind.secret_source.value


class DestinationKind(Record):
    """A subclass's fields are the settings that an admin enters, and its methods talk to the destination.

    The settings are shown to admins and recorded in the audit trail, so the secret is kept apart from them.
    `send` and `check` wait for the network, so call them outside any transaction. Both raise `DeliveryError`.
    """

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_extra=_describe_secret)

    secret_source: ClassVar[SecretSource] = SecretSource.NONE
    takes_files: ClassVar[bool] = True
    """A kind that takes files gets nothing for a case that has none, such as a PNG picture."""

    @abstractmethod
    def send(self, message: Message, secret: str | None) -> None:
        """Must be safe to repeat, because an attempt that seemed to fail may have arrived."""

    @abstractmethod
    def check(self, secret: str | None) -> str:
        """Tests the connection without patient data, and says what worked."""

    def generate_secret(self) -> str:
        """Only a kind whose secret is `GENERATED` implements this."""
        raise NotImplementedError

    def clean_secret(self, entered: str) -> str:
        """Returns what to store of a secret that an admin has entered."""
        return require_sendable(entered)


def require_sendable(secret: str, only_ascii: bool = False) -> str:
    if len(secret) > _MAX_SECRET_LENGTH or not secret.isprintable() or (only_ascii and not secret.isascii()):
        raise RequestError("the password or token is too long, or holds a character that cannot be sent")
    return secret
