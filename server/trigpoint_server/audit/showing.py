from collections.abc import Callable

from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.schemas import EventOut
from trigpoint_server.audit.tables import Event
from trigpoint_server.blind.withholding import withheld_from


def shown_to(session: Session, actor: Actor) -> Callable[[Event], EventOut]:
    """While a case is withheld from someone, so are its events' details, which tell what was moved."""
    withheld = {f"cases/{case_id}" for case_id in session.scalars(withheld_from(actor))}

    def show(event: Event) -> EventOut:
        shown = EventOut.model_validate(event)
        if event.details and event.subject in withheld:
            shown.details = {"withheld": "until the case's blind read"}
        return shown

    return show
