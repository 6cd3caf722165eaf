"""How closely readers agree with each other and with the model, by landmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from trigpoint_ml.evaluation.proportions import Share, estimate_share
from trigpoint_ml.types import Floats, Integers
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import BlindRead

_MAX_READS = 2000


class Closeness(ResponseSchema):
    pairs: int
    mean_mm: float | None
    within_tolerance: Share | None
    """A landmark that only one of the two could see is not within the tolerance."""


@dataclass(frozen=True)
class _Pairs:
    distances: Floats
    """By read and landmark: NaN if there is no pair, and infinite if only one of the two saw the point."""
    patients: Integers

    def closeness(self, columns: Sequence[int], tolerance_mm: float) -> Closeness:
        own = self.distances[:, columns]
        pairs, within, measured = (~np.isnan(own)).sum(1), (own <= tolerance_mm).sum(1), own[np.isfinite(own)]
        return Closeness(
            pairs=pairs.sum(),
            mean_mm=measured.mean() if len(measured) else None,
            within_tolerance=estimate_share(within, pairs, np.ones(len(own)), self.patients),
        )


class LandmarkAgreement(ResponseSchema):
    name: str | None
    """Null for all landmarks together."""
    readers: Closeness
    """Second opinions against the points that the first reader checked."""
    model: Closeness
    """The blind reads of sampled cases against the prediction."""


class Agreement(ResponseSchema):
    second_opinions: int
    blind_reads: int
    overall: LandmarkAgreement
    landmarks: list[LandmarkAgreement]


def measure_agreement(session: Session, project: Project) -> Agreement:
    names, tolerance = project.protocol.names, project.protocol.tolerance_mm
    readers = _load_pairs(session, project, BlindRead.first_opinion_id.is_not(None))
    model = _load_pairs(session, project, BlindRead.first_opinion_id.is_(None))

    def agreement(name: str | None, columns: Sequence[int]) -> LandmarkAgreement:
        return LandmarkAgreement(
            name=name,
            readers=readers.closeness(columns, tolerance),
            model=model.closeness(columns, tolerance),
        )

    return Agreement(
        second_opinions=len(readers.patients),
        blind_reads=len(model.patients),
        overall=agreement(None, list(range(len(names)))),
        landmarks=[agreement(name, [column]) for column, name in enumerate(names)],
    )


def _load_pairs(session: Session, project: Project, kind: ColumnElement[bool]) -> _Pairs:
    rows = session.execute(
        select(BlindRead.distances, Image.split_group_id)
        .join(Case, Case.id == BlindRead.case_id)
        .join(Case.image)
        .where(BlindRead.project_id == project.id, BlindRead.signed, kind)
        .order_by(BlindRead.id.desc())
        .limit(_MAX_READS)
    ).all()
    names = project.protocol.names
    found = [by_name.get(name, np.nan) for by_name, _ in rows for name in names]
    distances = np.array([np.inf if each is None else each for each in found], float).reshape(-1, len(names))
    return _Pairs(distances, np.array([patient for _, patient in rows], int))
