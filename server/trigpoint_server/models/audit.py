"""The audit trail."""

from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_server.models.base import Row


class AuditEvent(Row):
    """An event names no patient, and never changes, except that an erasure removes its UIDs."""

    __tablename__ = "audit_events"
    __table_args__ = (Index(None, "subject", "account_id", "created_at"),)

    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    actor: Mapped[str]
    action: Mapped[str]
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"), index=True)
    subject: Mapped[str | None]
    details: Mapped[dict[str, Any]] = mapped_column(JSON)
