from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.releases.tables import Release, ReleaseState


def active_release(session: Session, project_id: int) -> Release | None:
    return session.scalar(
        select(Release).where(Release.project_id == project_id, Release.state == ReleaseState.ACTIVE)
    )
