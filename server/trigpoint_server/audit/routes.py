from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.accounts.access import Admin
from trigpoint_server.audit.schemas import EventOut
from trigpoint_server.audit.tables import Event
from trigpoint_server.web.dependencies import Transaction
from trigpoint_server.web.paging import Page, Paging, newest_first

router = APIRouter(tags=["audit"])


@router.get("/audit")
def list_events(
    _: Admin,
    session: Transaction,
    paging: Paging,
    subject: str | None = None,
    actor: str | None = None,
    action: str | None = None,
) -> Page[EventOut]:
    """Newest first. `action` may be a beginning, such as `case.`."""
    events = select(Event)
    if subject:
        events = events.where(Event.subject == subject)
    if actor:
        events = events.where(Event.actor.icontains(actor, autoescape=True))
    if action:
        events = events.where(Event.action.startswith(action, autoescape=True))
    return paging.read(session, events, newest_first(Event), EventOut.model_validate)
