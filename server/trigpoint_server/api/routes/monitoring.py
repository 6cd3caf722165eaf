from typing import Annotated

from fastapi import APIRouter, Query

from trigpoint_server.api.dependencies import Admin, Transaction
from trigpoint_server.monitoring.figures import Monitoring, show_monitoring
from trigpoint_server.projects import get_project

router = APIRouter(tags=["monitoring"])


@router.get("/projects/{slug}/monitoring")
def read_monitoring(
    actor: Admin, session: Transaction, slug: str, days: Annotated[int, Query(ge=1, le=1100)] = 91
) -> Monitoring:
    """By day for up to 31 days, by week for up to 200, and by 30 days beyond. Days are those of UTC."""
    return show_monitoring(session, get_project(session, actor, slug), days)
