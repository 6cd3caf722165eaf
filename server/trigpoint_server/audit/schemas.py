from datetime import datetime
from typing import Any

from trigpoint_server.web.schemas import Answer


class EventOut(Answer):
    id: int
    created_at: datetime
    account_id: int | None
    actor: str
    action: str
    project_id: int | None
    subject: str | None
    """Such as `cases/12`."""
    details: dict[str, Any]
