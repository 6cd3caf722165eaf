"""The list of those who may send by C-STORE."""

from ipaddress import IPv6Address, ip_address, ip_network

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.pacs.schemas import CallerIn
from trigpoint_server.pacs.tables import Caller
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ConflictError, NotFoundError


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
