"""The DICOM callers that may send images by C-STORE."""

from ipaddress import IPv6Address, ip_address, ip_network
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.core.dicom_network import OWN_TITLE, AeTitle
from trigpoint_server.core.errors import ConflictError, NotFoundError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import RequestSchema
from trigpoint_server.models.pacs import Caller
from trigpoint_server.models.projects import Project


def _network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("give an IP address, or a network as ADDRESS/BITS") from None


class CallerIn(RequestSchema):
    calling_title: AeTitle
    called_title: AeTitle = OWN_TITLE
    network: Annotated[str, Field(max_length=100), AfterValidator(_network)]
    """The IP address or network that it calls from."""


# JOINED: The list of those who may send by C-STORE.


def add_caller(session: Session, actor: Actor, project: Project, asked: CallerIn) -> Caller:
    if other := _by_titles(session, asked.calling_title, asked.called_title):
        raise ConflictError(
            f"{asked.calling_title} calling {asked.called_title} already sends to {other.project.slug}; "
            "let it call another title"
        )
    caller = Caller(project_id=project.id, **asked.model_dump())
    session.add(caller)
    record(session, actor, "caller.added", caller, **asked.model_dump())
    return caller


def remove_caller(session: Session, actor: Actor, caller_id: int) -> None:
    caller = session.get(Caller, caller_id)
    if caller is None:
        raise NotFoundError(f"there is no caller {caller_id}")
    record(session, actor, "caller.removed", caller, calling_title=caller.calling_title)
    session.delete(caller)


def allowed_caller(session: Session, calling_title: str, called_title: str, address: str) -> Caller | None:
    caller, origin = _by_titles(session, calling_title, called_title), ip_address(address)
    if isinstance(origin, IPv6Address) and origin.ipv4_mapped:
        origin = origin.ipv4_mapped
    return caller if caller and origin in ip_network(caller.network) else None


def _by_titles(session: Session, calling: str, called: str) -> Caller | None:
    return session.scalar(
        select(Caller).where(Caller.calling_title == calling, Caller.called_title == called)
    )
