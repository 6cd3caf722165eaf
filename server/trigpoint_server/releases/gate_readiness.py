"""How many test patients a project still needs before the gate can compare two releases."""

from collections import Counter

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from trigpoint_ml.evaluation.gate import MIN_PATIENTS
from trigpoint_ml.evaluation.splits import Split, draw_splits, patients_for_tests
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.store import Store
from trigpoint_server.ingest.splits import SPLIT_SHARES, count_sampled_groups
from trigpoint_server.models.cases import Case, CaseState
from trigpoint_server.models.images import Image, SplitGroup
from trigpoint_server.models.reviews import BlindRead, Review
from trigpoint_server.projects import active_release
from trigpoint_server.releases.model_files import read_release_card

_HAS_INDEPENDENT_LABELS = or_(
    Case.imports.any(),
    Case.reviews.any(Review.signed & Review.prediction_id.is_(None)),
    Case.blind_saves.any(BlindRead.signed & BlindRead.first_opinion_id.is_(None)),
)


class GateOut(ResponseSchema):
    """Whether the project has the test patients to compare a candidate with the active release."""

    patients: int
    """The test patients that the gate can use."""
    unusable: int
    """Test patients with no spacing, or from whom the active release has learned."""
    fewest_patients: int
    more_patients: int
    """How many new patients with independent labels are needed. Not all of them become test patients."""


def show_gate_needs(session: Session, store: Store, project_id: int) -> GateOut:
    """Patients without a split are sampled as the next training will sample them. Nothing is stored."""
    images = session.execute(
        select(SplitGroup.key, SplitGroup.split, Image.pixel_checksum, Image.spacing)
        .select_from(Case)
        .join(Case.image)
        .join(Image.split_group)
        .where(Case.project_id == project_id, Case.state != CaseState.REJECTED, _HAS_INDEPENDENT_LABELS)
        .where(or_(SplitGroup.split.is_(None), SplitGroup.split == Split.TEST))
    ).all()
    counts = count_sampled_groups(session, project_id)
    sampled = draw_splits((each.key for each in images if each.split is None), SPLIT_SHARES, counts)
    tests = [each for each in images if (each.split or sampled[each.key]) is Split.TEST]

    active = active_release(session, project_id)
    learned = set(read_release_card(store, active).learned_from) if active else set()
    known = {each.key for each in tests if each.pixel_checksum in learned}
    usable = len({each.key for each in tests if each.spacing} - known)
    return GateOut(
        patients=usable,
        unusable=len({each.key for each in tests}) - usable,
        fewest_patients=MIN_PATIENTS,
        more_patients=patients_for_tests(
            MIN_PATIENTS - usable, SPLIT_SHARES, counts + Counter(sampled.values())
        ),
    )
