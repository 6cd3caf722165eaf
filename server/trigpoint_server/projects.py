"""Adding, finding and locking a project."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field
from sqlalchemy import bindparam, select, text
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.protocols.protocol import Facing, Measurement, Protocol, built_in_names, load_protocol
from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import ConflictError, NotFoundError, RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema
from trigpoint_server.models.projects import Project, ProtocolVersion
from trigpoint_server.models.releases import Release, ReleaseState

# Built once, which for statements as small and frequent as these is half of what they cost.
_BY_SLUG = select(Project).where(Project.slug == bindparam("slug"))
_LOCK = text("UPDATE projects SET synthetic = synthetic WHERE id = :project")


def add_project(
    session: Session, actor: Actor, slug: str, protocol: Protocol, synthetic: bool = False
) -> Project:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", slug):
        raise RequestError(f"{slug!r} is no slug: use up to 63 lower-case letters, digits, - and _")
    if find_project(session, slug):
        raise ConflictError(f"there is already a project {slug!r}")
    built_in = load_protocol(protocol.name) if protocol.name in built_in_names() else None
    is_built_in = built_in and built_in.model_dump() == protocol.model_dump()
    project = Project(slug=slug, built_in=protocol.name if is_built_in else None, synthetic=synthetic)
    session.add(project)
    session.flush()
    session.add(ProtocolVersion(project_id=project.id, number=1, protocol=protocol))
    record(session, actor, "project.added", project, protocol=protocol.name)
    session.refresh(project)
    return project


def find_project(session: Session, slug: str) -> Project | None:
    return session.scalar(_BY_SLUG, {"slug": slug})


def get_project(session: Session, actor: Actor, slug: str) -> Project:
    """A stranger is not told that it exists."""
    project = find_project(session, slug)
    if project is None or not actor.belongs_to(project.id):
        raise NotFoundError(f"there is no project {slug!r}, or this account is not a member of it")
    return project


def lock_project(session: Session, project_id: int, read_anew: bool = True) -> None:
    """Until the commit, nobody else changes this project's images, cases, splits or releases.

    It is an update that changes nothing, since SQLite ignores FOR UPDATE. Rows read before it are read anew.
    """
    session.flush()
    held = session.info.setdefault("locked_in", {})
    if (transaction := session.get_transaction()) and held.get(project_id) is transaction:
        return
    session.execute(_LOCK, {"project": project_id})
    if read_anew:
        session.expire_all()
        held[project_id] = session.get_transaction()


_ACTIVE = select(Release).where(
    Release.project_id == bindparam("project"), Release.state == ReleaseState.ACTIVE
)


def active_release(session: Session, project_id: int) -> Release | None:
    return session.scalar(_ACTIVE, {"project": project_id})


class ProjectIn(RequestSchema):
    slug: str = Field(max_length=200)
    protocol: str | None = None
    """The name of a built-in one."""
    protocol_yaml: str | None = Field(default=None, max_length=500_000)
    """Or the text of a protocol's file."""


# JOINED: The protocol of a project that is added over HTTP.


def load_requested_protocol(asked: ProjectIn) -> Protocol:
    """A name is never taken for a path: a request must not read the server's files."""
    if asked.protocol_yaml is None and asked.protocol in built_in_names():
        return load_protocol(asked.protocol)
    if asked.protocol_yaml is None or asked.protocol is not None:
        raise RequestError(f"give either protocol ({', '.join(built_in_names())}) or protocol_yaml")
    with TemporaryDirectory() as folder:
        path = Path(folder, "protocol.yaml")
        path.write_bytes(asked.protocol_yaml.encode())
        try:
            return load_protocol(str(path))
        except InputError as error:
            raise RequestError(str(error).replace(str(path), "the protocol")) from error


class LandmarkDefinition(ResponseSchema):
    name: str
    title: str
    definition: str


class ProtocolOut(ResponseSchema):
    name: str
    title: str
    tolerance_mm: float
    landmarks: list[LandmarkDefinition]
    facing: Facing | None
    measurements: list[Measurement]
    norms: str | None
