"""An admin's say over where results go."""

from typing import Annotated

from pydantic import SecretStr, StringConstraints
from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import NotFoundError, RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema, Text
from trigpoint_server.core.settings import Settings
from trigpoint_server.delivery.kinds import dicomweb, dimse, webhook
from trigpoint_server.delivery.kinds.webhook import new_signing_key
from trigpoint_server.delivery.secrets import can_decrypt, decrypt_secret, encrypt_secret
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import UNFINISHED, Job, JobState
from trigpoint_server.models.pacs import Destination, DicomWeb, Dimse, Target, UndeliveredError, Webhook
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import lock_project

_LONGEST_SECRET = 8000


def destinations_of(project_id: int) -> Select[Destination]:
    return select(Destination).where(Destination.project_id == project_id, ~Destination.removed)


def get_destination(session: Session, destination_id: int) -> Destination:
    destination = session.get(Destination, destination_id)
    if destination is None or destination.removed:
        raise NotFoundError(f"there is no destination {destination_id}")
    return destination


class DestinationIn(RequestSchema):
    name: Annotated[Text, StringConstraints(max_length=200)]
    target: Target
    secret: SecretStr | None = None
    """A DICOMweb password or token. Null keeps the old one, unless the address changes; empty drops it."""


def add_destination(
    session: Session, settings: Settings, actor: Actor, project: Project, asked: DestinationIn
) -> Destination:
    destination = Destination(
        project_id=project.id, name=asked.name, target=asked.target, secret=_secret(settings, asked, None)
    )
    session.add(destination)
    record(session, actor, "destination.added", destination, **asked.target.model_dump(mode="json"))
    return destination


def change_destination(
    session: Session, settings: Settings, actor: Actor, destination: Destination, asked: DestinationIn
) -> None:
    """What waits for it is tried again at once."""
    if isinstance(asked.target, Webhook) != isinstance(destination.target, Webhook):
        raise RequestError("a webhook cannot become a PACS, nor a PACS a webhook; add another destination")
    destination.secret = _secret(settings, asked, destination)
    destination.name, destination.target, destination.switched_off = asked.name, asked.target, False
    waiting = update(Job).where(Job.destination_id == destination.id, Job.state == JobState.QUEUED)
    session.execute(waiting.values(due_at=now()))
    record(session, actor, "destination.changed", destination, **asked.target.model_dump(mode="json"))


def remove_destination(session: Session, actor: Actor, destination: Destination) -> None:
    lock_project(session, destination.project_id)
    destination.removed, destination.secret = True, None
    unfinished = update(Job).where(Job.destination_id == destination.id, Job.state.in_(UNFINISHED))
    error = f"{actor.name} removed the destination"
    session.execute(unfinished.values(state=JobState.FAILED, error=error, finished_at=now()))
    record(session, actor, "destination.removed", destination)


def _secret(settings: Settings, asked: DestinationIn, before: Destination | None) -> str | None:
    """Sealed. A secret never follows a new address: whoever can change that could otherwise learn it."""
    target, given = asked.target, asked.secret.get_secret_value() if asked.secret is not None else None
    if given and not isinstance(target, DicomWeb):
        raise RequestError("only a DICOMweb destination is given a secret")
    if isinstance(target, Dimse):
        return None
    if isinstance(target, Webhook):
        if before and before.target == target and can_decrypt(settings, before.secret):
            return before.secret
        return encrypt_secret(settings, new_signing_key())
    if given is not None:
        usable = _usable(given, is_token=not target.user)
        return encrypt_secret(settings, usable) if usable else None
    if before and before.secret and before.target != target:
        raise RequestError("the address or the user has changed, so give the password or token again")
    return before.secret if before else None


def _usable(secret: str, is_token: bool) -> str:
    if is_token:
        secret = secret.strip().removeprefix("Bearer ")
    if len(secret) > _LONGEST_SECRET or not secret.isprintable() or (is_token and not secret.isascii()):
        raise RequestError("the password or token is too long, or holds a character that cannot be sent")
    return secret


# JOINED: Each kind of destination by its own protocol. Call these outside any transaction: they wait.


def send_files(target: DicomWeb | Dimse, secret: str | None, files: list[bytes]) -> None:
    if isinstance(target, Dimse):
        dimse.store(target, files)
    else:
        dicomweb.store(target, secret, files)


class DestinationCheck(ResponseSchema):
    works: bool
    detail: str


def check_destination(settings: Settings, destination: Destination) -> DestinationCheck:
    """Sends no patient data."""
    try:
        secret = decrypt_secret(settings, destination.secret)
        match destination.target:
            case DicomWeb() as target:
                detail = dicomweb.try_out(target, secret)
            case Dimse() as node:
                detail = dimse.try_out(node)
            case Webhook() as hook:
                assert secret
                detail = webhook.try_out(hook, secret)
    except UndeliveredError as error:
        return DestinationCheck(works=False, detail=str(error))
    return DestinationCheck(works=True, detail=detail)
