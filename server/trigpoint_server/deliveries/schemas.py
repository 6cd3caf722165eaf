from datetime import datetime
from typing import Annotated

from pydantic import SecretStr, StringConstraints

from trigpoint_server.deliveries.targets import Target
from trigpoint_server.jobs.tables import JobState
from trigpoint_server.web.schemas import Answer, Body, Text


class DestinationIn(Body):
    name: Annotated[Text, StringConstraints(max_length=200)]
    target: Target
    secret: SecretStr | None = None
    """A DICOMweb password or token. Null keeps the old one, unless the address changes; empty drops it."""


class DestinationOut(Answer):
    id: int
    name: str
    target: Target
    has_secret: bool


class SavedDestination(DestinationOut):
    signing_key: str | None = None
    """Of a webhook that is new, or has a new address. It cannot be shown again."""


class Trial(Answer):
    works: bool
    detail: str


class DeliveryOut(Answer):
    id: int
    """The job's."""
    case_id: int
    is_amendment: bool
    destination: str
    can_be_resent: bool
    state: JobState
    attempts: int
    error: str | None
    """Of the last attempt."""
    due_at: datetime | None
    """When the next attempt comes, after one has failed."""
    created_at: datetime
    finished_at: datetime | None
