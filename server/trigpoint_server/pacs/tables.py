from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_server.columns import Row
from trigpoint_server.projects.tables import Project


class Caller(Row):
    """Who may send by C-STORE. The two titles choose the project, so one PACS can feed several."""

    __tablename__ = "callers"
    __table_args__ = (UniqueConstraint("calling_title", "called_title"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    calling_title: Mapped[str]
    called_title: Mapped[str]
    network: Mapped[str]
    """Where it may call from, since anyone can claim a title."""
    project: Mapped[Project] = relationship(lazy="joined")
