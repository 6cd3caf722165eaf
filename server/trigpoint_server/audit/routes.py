from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.accounts.access import Admin
from trigpoint_server.audit.schemas import EventOut
from trigpoint_server.audit.tables import Event
from trigpoint_server.web.dependencies import Transaction
from trigpoint_server.web.paging import Page, Paging, newest_first

router = APIRouter(tags=["audit"])


@router.get("/audit")
def list_events(_: Admin, session: Transaction, paging: Paging, subject: str | None = None) -> Page[EventOut]:
    """Newest first."""
    events = select(Event).where(Event.subject == subject) if subject else select(Event)
    return paging.read(session, events, newest_first(Event), EventOut.model_validate)
