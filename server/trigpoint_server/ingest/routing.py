"""Where an image is routed: which project takes it, and which of its frames become cases.

STOW-RS and uploads name the project in their URL. For C-STORE, the caller's titles choose it. The project's
protocol then chooses the frames.
"""

from collections.abc import Container, Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from trigpoint_ml.protocols.protocol import ImageFilter
from trigpoint_server.cases.workflow.images import ensure_cases, move_to_image
from trigpoint_server.core.permissions import Actor
from trigpoint_server.ingest.callers import find_caller
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import NoteKind

_LATER_PHASE = "it is a later phase of a cine, and the protocol takes the first"


def route_c_store_to_project(
    session: Session, calling_title: str, called_title: str, address: str
) -> Project | None:
    """Return the project that takes a C-STORE caller's images, or None if the caller is not allowed."""
    caller, origin = find_caller(session, calling_title, called_title), ip_address(address)
    if isinstance(origin, IPv6Address) and origin.ipv4_mapped:
        origin = origin.ipv4_mapped
    return caller.project if caller and origin in ip_network(caller.network) else None


def route_to_cases(
    session: Session,
    actor: Actor,
    image_filter: ImageFilter,
    images: Iterable[Image],
    newly_stored: Container[Image],
) -> dict[Image, list[Case]]:
    """Make a case of each frame that the protocol takes. An image that gets none records why."""
    reasons = {image: image_filter.rejection_reason(image.header) for image in images}
    for image, reason in reasons.items():
        # A cine may come as one file for each phase, in any order.
        if not reason and image_filter.frames == "first" and image.cine:
            if _has_earlier_phase(session, image):
                reasons[image] = _LATER_PHASE
            elif image in newly_stored:
                _move_case_to_first_phase(session, actor, image)
    frames = {
        image: () if reason else image_filter.select_frames(image.header) for image, reason in reasons.items()
    }
    cases = ensure_cases(session, frames)
    for image, reason in reasons.items():
        image.left_out = None if cases[image] else reason
    return cases


def _has_earlier_phase(session: Session, image: Image) -> bool:
    earlier = select(Image.id).where(_in_same_cine(image), Image.phase_time < image.phase_time)
    return session.scalar(earlier.limit(1)) is not None


def _move_case_to_first_phase(session: Session, actor: Actor, first: Image) -> None:
    """Take the case from the phase that seemed to be the first, unless a person has dealt with it."""
    later = select(Case).join(Case.image).where(_in_same_cine(first), Image.phase_time > first.phase_time)
    for case in session.scalars(later.order_by(Image.phase_time)).all():
        has_notes = any(note.kind is not NoteKind.CORRECTION for note in case.notes)
        if case.is_untouched and not (case.holder or has_notes or case.imports):
            case.image.left_out = _LATER_PHASE
            move_to_image(session, actor, case, first)
            return


def _in_same_cine(image: Image) -> ColumnElement[bool]:
    return (Image.project_id == image.project_id) & (Image.cine == image.cine)
