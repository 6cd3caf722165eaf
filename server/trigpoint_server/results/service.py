from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.results.tables import Result


def is_own_result(session: Session, sop_instance_uid: str) -> bool:
    """Of any project, since a PACS may route one project's results to another."""
    return session.scalar(select(Result.id).where(Result.sop_instance_uid == sop_instance_uid)) is not None
