from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from trigpoint_server.api.dependencies import Admin, Context, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.audit.search import AuditFilter
from trigpoint_server.audit.trail import AuditFormat, EventOut, export_events, show_events
from trigpoint_server.cases.blind_reads import select_withheld_cases
from trigpoint_server.models.audit import AuditEvent

router = APIRouter(tags=["audit"])

Filtered = Annotated[AuditFilter, Query()]
_MEDIA_TYPES = {AuditFormat.CSV: "text/csv", AuditFormat.JSONL: "application/jsonl"}


@router.get("/audit")
def list_events(admin: Admin, session: Transaction, paging: Paging, filters: Filtered) -> Page[EventOut]:
    """Newest first."""
    page = paging.read(session, filters.events(session), [AuditEvent.id.desc()], lambda event: event)
    return Page(items=show_events(session, page.items, select_withheld_cases(admin)), next=page.next)


@router.get("/audit/export", response_class=StreamingResponse)
def export_audit(
    admin: Admin, installation: Context, filters: Filtered, format: AuditFormat = AuditFormat.CSV
) -> StreamingResponse:
    """All that matches, oldest first."""
    return StreamingResponse(
        export_events(installation, admin, filters, format, select_withheld_cases(admin)),
        media_type=_MEDIA_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="audit.{format}"'},
    )
