"""New versions of a project's protocol. Each signature and release names its own version."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.protocols.protocol import Protocol, load_protocol
from trigpoint_server.audit.events import record
from trigpoint_server.cases.workflow.predictions import apply_new_protocol
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.permissions import OPERATOR, Actor
from trigpoint_server.models.projects import Project, ProtocolVersion
from trigpoint_server.projects import lock_project


def add_protocol_version(session: Session, actor: Actor, project: Project, protocol: Protocol) -> None:
    """Signed cases keep their version, and all others take the new one."""
    lock_project(session, project.id)
    if protocol.names != project.protocol.names:
        raise RequestError("a protocol's next version must have the same landmarks, in the same order")
    project.protocol_version += 1
    session.add(ProtocolVersion(project_id=project.id, number=project.protocol_version, protocol=protocol))
    session.expire(project, ["latest"])
    cases = apply_new_protocol(session, project.id)
    record(session, actor, "project.protocol_changed", project, version=project.protocol_version, cases=cases)


def update_built_in_protocols(session: Session) -> None:
    """Bring a corrected built-in protocol to the projects that use it. Any process may call this."""
    for project in session.scalars(select(Project).where(Project.built_in.is_not(None))).all():
        corrected = load_protocol(str(project.built_in))
        # Most starts need no lock. Under the lock, another process may prove to have come first.
        if _is_new_version(session, project, corrected):
            lock_project(session, project.id)
            if _is_new_version(session, project, corrected):
                add_protocol_version(session, OPERATOR, project, corrected)


def _is_new_version(session: Session, project: Project, protocol: Protocol) -> bool:
    """Compare with every version, so that a process that is not yet upgraded brings no old one back."""
    versions = select(ProtocolVersion.protocol).where(ProtocolVersion.project_id == project.id)
    return all(each.model_dump() != protocol.model_dump() for each in session.scalars(versions))
