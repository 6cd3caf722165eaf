"""A spacing from two points on a ruler, for an image that states none."""

import math
from dataclasses import asdict

from sqlalchemy.orm import Session

from trigpoint_ml.imaging.header import Spacing
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.predictions import predict_untouched
from trigpoint_server.cases.schemas import RulerIn
from trigpoint_server.cases.service import lock_at_revision
from trigpoint_server.cases.states import CaseState, Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.notes.service import add_note
from trigpoint_server.notes.tables import NoteKind
from trigpoint_server.refusals import ConflictError, RefusalError
from trigpoint_server.studies.tables import RULER

# Any shorter, and a click that is one pixel off changes every distance by over 5%.
_FEWEST_PIXELS = 20


def calibrate(session: Session, actor: Actor, case: Case, ruler: RulerIn) -> None:
    lock_at_revision(session, case, ruler.revision)
    case.require(Change.SAVE)
    image = case.image
    if not image.takes_ruler:
        raise ConflictError("the image states its spacing, which only its sender can correct")
    frames = session.query(Case).filter(Case.image_id == image.id)
    if image.spacing and frames.filter(Case.state == CaseState.SIGNED).count():
        raise ConflictError("another frame is signed with the present spacing; amend that case first")

    ends = [(end.x, end.y) for end in (ruler.start, ruler.end)]
    pixels = math.dist(*ends)
    if not all(image.header.contains(*end) for end in ends):
        raise RefusalError("both points must lie in the image")
    if pixels < _FEWEST_PIXELS:
        raise RefusalError(f"choose points that are at least {_FEWEST_PIXELS} pixels apart")

    size = ruler.millimetres / pixels
    before, image.spacing = image.spacing, Spacing(size, size, f"{RULER} by {actor.name}")
    # Whoever signs must have seen the distances that this gives.
    for frame in frames:
        frame.revision += 1
    add_note(
        session, actor, case, NoteKind.CALIBRATION, text=f"{ruler.millimetres:g} mm over {pixels:.1f} pixels"
    )
    record(
        session,
        actor,
        "image.calibrated",
        image,
        before=before and asdict(before),
        after=asdict(image.spacing),
    )
    predict_untouched(session, image.project_id, Case.image_id == image.id)
