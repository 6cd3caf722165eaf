"""The list of DICOM callers that may send images by C-STORE."""

from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.core.dicom_network import OWN_TITLE, AeTitle
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import RequestSchema
from trigpoint_server.models.pacs import Caller
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import get_by_id


def _parse_network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("give an IP address, or a network as ADDRESS/BITS") from None


class CallerIn(RequestSchema):
    calling_title: AeTitle
    """The caller's own AE title."""
    called_title: AeTitle = OWN_TITLE
    """The AE title that the caller sends to."""
    network: Annotated[str, Field(max_length=100), AfterValidator(_parse_network)]
    """The IP address or network that the caller connects from."""


def add_caller(session: Session, actor: Actor, project: Project, request: CallerIn) -> Caller:
    if other := find_caller(session, request.calling_title, request.called_title):
        raise ConflictError(
            f"{request.calling_title} calling {request.called_title} already sends to {other.project.slug}; "
            "let it call another title"
        )
    caller = Caller(project_id=project.id, **request.model_dump())
    session.add(caller)
    record(session, actor, "caller.added", caller, **request.model_dump())
    return caller


def remove_caller(session: Session, actor: Actor, caller_id: int) -> None:
    caller = get_by_id(session, actor, Caller, caller_id)
    record(session, actor, "caller.removed", caller, calling_title=caller.calling_title)
    session.delete(caller)


def find_caller(session: Session, calling_title: str, called_title: str) -> Caller | None:
    return session.scalar(select(Caller).filter_by(calling_title=calling_title, called_title=called_title))
