from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from trigpoint_server.releases.tables import Release, ReleaseState

_ACTIVE = select(Release).where(
    Release.project_id == bindparam("project"), Release.state == ReleaseState.ACTIVE
)


def active_release(session: Session, project_id: int) -> Release | None:
    return session.scalar(_ACTIVE, {"project": project_id})
