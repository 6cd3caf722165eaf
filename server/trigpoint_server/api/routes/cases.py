from typing import Annotated

from fastapi import APIRouter, Query

from trigpoint_server.api.dependencies import Context, Id, Reader, Reviewer, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.responses import Spooled
from trigpoint_server.audit.events import record_view
from trigpoint_server.cases import assignment
from trigpoint_server.cases.assignment import Priority, assign_next_case, find_next_case
from trigpoint_server.cases.findings import FindingsOut, show_findings
from trigpoint_server.cases.lookup import find_cine_phases, get_case
from trigpoint_server.cases.pixels import spool_levels, spool_png
from trigpoint_server.cases.views import (
    CaseOut,
    CaseSummary,
    show_case,
    show_case_without_points,
    shown_file_checksum,
    summarise_case,
)
from trigpoint_server.cases.worklist import ORDERS, WorklistFilter
from trigpoint_server.core.errors import NotFoundError
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.spool import Spool
from trigpoint_server.ingest.corrections import RulerIn, set_spacing_from_ruler
from trigpoint_server.ingest.images import readable_file_checksum
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image
from trigpoint_server.projects import get_project, lock_project

router = APIRouter(tags=["cases"])

After = Annotated[int | None, Query(ge=0, lt=2**31, description="The case that is being left.")]
Phase = Annotated[int | None, Query(description="One of the case's `phases`, in place of its own image.")]
Prefetch = Annotated[bool, Query(description="Fetched ahead, and not shown yet. The audit trail says so.")]


class Png(Spooled):
    media_type = "image/png"


@router.get("/projects/{slug}/cases")
def list_cases(
    actor: Reader,
    session: Transaction,
    slug: str,
    paging: Paging,
    worklist: Annotated[WorklistFilter, Query()],
) -> Page[CaseSummary]:
    """The worklist. By default riskiest first, then oldest first."""
    project = get_project(session, actor, slug)
    page = paging.read(session, worklist.cases(actor, project.id), ORDERS[worklist.order], summarise_case)
    record_view(session, actor, "worklist.viewed", project)
    return page


class NextCase(ResponseSchema):
    case: CaseOut | None


@router.get("/projects/{slug}/next-case")
def foresee_next_case(
    actor: Reviewer, session: Transaction, slug: str, after: After = None, order: Priority | None = None
) -> NextCase:
    """The case that would be handed out now, so that its pixels can be fetched ahead.

    It takes no lease, and has no points: whoever is sent those can no longer give a blind read.
    """
    case = find_next_case(session, actor, get_project(session, actor, slug).id, after, order)
    if case is None:
        return NextCase(case=None)
    record_view(session, actor, "case.prefetched", case)
    return NextCase(case=show_case_without_points(session, case))


@router.post("/projects/{slug}/next-case")
def take_next_case(
    actor: Reviewer, session: Transaction, slug: str, after: After = None, order: Priority | None = None
) -> NextCase:
    """Leases the next open case that nobody else has.

    Referrals come first, then blind reads and adjudications, then the others in `order`. By default that is
    `riskiest`, or `instructive` while no release is active.
    """
    case = assign_next_case(session, actor, get_project(session, actor, slug).id, after, order)
    session.commit()  # frees the project's lock, so that nobody waits while the answer is built
    return NextCase(case=case and _viewed(actor, session, case))


@router.get("/cases/{case_id}")
def read_case(actor: Reader, session: Transaction, case_id: Id) -> CaseOut:
    return _viewed(actor, session, get_case(session, actor, case_id))


def _viewed(actor: Reader, session: Transaction, case: Case) -> CaseOut:
    shown = show_case(session, actor, case)
    record_view(session, actor, "case.viewed", case)
    return shown


class RevisionOut(ResponseSchema):
    revision: int


@router.get("/cases/{case_id}/revision")
def read_revision(actor: Reader, session: Transaction, case_id: Id) -> RevisionOut:
    """For a page to poll. It tells nothing of the patient or the points, and so is no view of the case."""
    return RevisionOut(revision=get_case(session, actor, case_id).revision)


@router.get("/cases/{case_id}/findings")
def read_findings(actor: Reader, session: Transaction, case_id: Id) -> FindingsOut:
    """What the last signature said, with every signer. It never changes. 404 before the first."""
    case = get_case(session, actor, case_id)
    findings = show_findings(session, actor, case)
    record_view(session, actor, "case.viewed", case)
    return findings


class LeaseOut(ResponseSchema):
    is_yours: bool
    leased_to: str | None
    """Null for a finished case."""


@router.put("/cases/{case_id}/lease")
def lease_case(actor: Reviewer, session: Transaction, case_id: Id, take_over: bool = False) -> LeaseOut:
    """Takes or renews a lease of two minutes, or says who has it. Saving needs none."""
    case = get_case(session, actor, case_id)
    lock_project(session, case.project_id)
    assignment.take_lease(session, actor, case, take_over)
    holder = case.holder
    return LeaseOut(
        is_yours=holder is not None and holder.id == actor.account_id,
        leased_to=holder.name if holder else None,
    )


@router.delete("/cases/{case_id}/lease", status_code=204)
def end_lease(actor: Reviewer, session: Transaction, case_id: Id) -> None:
    """Ends the caller's own lease, and no other."""
    case = get_case(session, actor, case_id)
    lock_project(session, case.project_id)
    assignment.end_lease(actor, case)


@router.put("/cases/{case_id}/spacing")
def calibrate_on_ruler(actor: Reviewer, session: Transaction, case_id: Id, body: RulerIn) -> CaseOut:
    """It replaces any other spacing. An untouched case is then predicted again."""
    case = get_case(session, actor, case_id)
    set_spacing_from_ruler(session, actor, case, body)
    return show_case(session, actor, case)


@router.get("/cases/{case_id}/image", response_class=Png)
def read_case_image(actor: Reader, installation: Context, case_id: Id) -> Png:
    """The frame at full size, in 8-bit grey as the model saw it."""
    looked_at, spool = _looked_at(actor, installation, case_id), Spool(installation.incoming)
    spool_png(installation.store, spool, *looked_at)
    return Png(spool)


@router.get("/cases/{case_id}/pixels", response_class=Spooled)
def read_case_pixels(
    actor: Reader,
    installation: Context,
    case_id: Id,
    frame: int | None = None,
    phase: Phase = None,
    prefetch: Prefetch = False,
) -> Spooled:
    """A frame's rows as little-endian 16-bit levels, with nothing clipped. By default the case's own frame.

    The headers `Window-Black` and `Window-White` give the levels at the ends of the file's own window.
    """
    image, own_frame, file = _looked_at(actor, installation, case_id, phase, prefetch)
    spool = Spool(installation.incoming)
    black, white = spool_levels(installation.store, spool, image, own_frame if frame is None else frame, file)
    return Spooled(spool, headers={"Window-Black": str(black), "Window-White": str(white)})


def _looked_at(
    actor: Reader, installation: Context, case_id: int, phase: int | None = None, prefetch: bool = False
) -> tuple[Image, int, str | None]:
    """The image, frame and file. In a transaction of its own, so that decoding holds no connection."""
    with installation.transaction() as session:
        case = get_case(session, actor, case_id)
        record_view(session, actor, "case.prefetched" if prefetch else "image.viewed", case)
        image, frame = case.image, case.frame
        if phase is not None:
            phases = find_cine_phases(session, case)
            if phase not in phases:
                raise NotFoundError(f"{phase} is no phase of this case's cine")
            image_id, frame = phases[phase]
            if image_id != image.id:
                return session.get_one(Image, image_id), frame, None
        file = shown_file_checksum(case)
    return image, frame, readable_file_checksum(installation.store, image, file)
