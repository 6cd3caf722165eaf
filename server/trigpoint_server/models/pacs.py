"""The systems that send images, and the destinations that receive results."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl, StringConstraints
from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.types import Record
from trigpoint_server.core.dicom_network import OWN_TITLE, AeTitle
from trigpoint_server.models.base import Json, Row
from trigpoint_server.models.projects import Project


class Caller(Row):
    """Who may send by C-STORE. The two titles choose the project, so one PACS can feed several."""

    __tablename__ = "callers"
    __table_args__ = (UniqueConstraint("calling_title", "called_title"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    calling_title: Mapped[str]
    called_title: Mapped[str]
    network: Mapped[str]
    """Where it may call from, since anyone can claim a title."""
    project: Mapped[Project] = relationship(lazy="joined")


# JOINED: Where a destination is, and how it is reached. Its secret is kept apart, and never shown.


def _without_secrets(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("the address is shown to admins, so it may hold no user, password, ? or #")
    return url


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.:-]+", text):
        raise ValueError("give the host's name or IP address alone, with no http://, path or space")
    if text.count(":") == 1:  # An IPv6 address has more.
        raise ValueError("give the port in its own field")
    return text


Url = Annotated[HttpUrl, AfterValidator(_without_secrets)]


class DicomWeb(Record):
    kind: Literal["dicomweb"]
    url: Url
    """The root, to which /studies is added."""
    user: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^:\x00]*$")] = (
        ""
    )
    """With one, the secret is its password. With none, the secret is a bearer token."""


class Dimse(Record):
    kind: Literal["dimse"]
    host: Annotated[str, StringConstraints(strip_whitespace=True, max_length=253), AfterValidator(_host)]
    port: int = Field(ge=1, le=65535)
    called_title: AeTitle
    calling_title: AeTitle = OWN_TITLE


class Webhook(Record):
    kind: Literal["webhook"]
    url: Url


Target = Annotated[DicomWeb | Dimse | Webhook, Field(discriminator="kind")]


class UndeliveredError(Exception):
    """Its message is for admins, and quotes nothing that the other side sent."""

    def __init__(self, message: str, not_before: datetime | None = None) -> None:
        super().__init__(message)
        self.not_before = not_before
        """When the other side asked to be tried again."""


class UnconnectedError(UndeliveredError):
    """Nothing of the delivery left this machine."""


class GoneError(UndeliveredError):
    """The webhook wants no more events."""


class Destination(Row):
    """A PACS or a webhook. A delivery is a job that names one, and a report."""

    __tablename__ = "destinations"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    name: Mapped[str]
    target: Mapped[Target] = mapped_column(Json(Target))
    secret: Mapped[str | None]
    """Sealed. It must be sent, so a hash would not do."""
    removed: Mapped[bool] = mapped_column(default=False)
    """The row stays for the deliveries that name it."""
    switched_off: Mapped[bool] = mapped_column(default=False, server_default=false())
    """A webhook that answered 410. Its deliveries fail untried."""

    @property
    def has_secret(self) -> bool:
        return self.secret is not None
