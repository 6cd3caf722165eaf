from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated

from fastapi import Query
from sqlalchemy import Select, select

from trigpoint_server.audit.tables import Event

# PostgreSQL takes no NUL.
_Text = Annotated[str | None, Query(pattern=r"^[^\x00]*$")]


@dataclass(frozen=True)
class Filters:
    subject: _Text = None
    actor: _Text = None
    action: _Text = None
    since: Annotated[date | None, Query(description="The first day, in UTC.")] = None
    until: Annotated[date | None, Query(description="The last day, in UTC.")] = None

    def events(self) -> Select[Event]:
        events = select(Event)
        if self.subject:
            events = events.where(Event.subject == self.subject)
        if self.actor:
            events = events.where(Event.actor.icontains(self.actor, autoescape=True))
        if self.action:
            events = events.where(Event.action.startswith(self.action, autoescape=True))
        if self.since:
            events = events.where(Event.created_at >= datetime.combine(self.since, time.min, UTC))
        if self.until:
            events = events.where(Event.created_at <= datetime.combine(self.until, time.max, UTC))
        return events

    def stated(self) -> list[str]:
        """For the trail itself. What was typed may be a patient's name, so only its field is kept."""
        return [name for name, value in vars(self).items() if value]
