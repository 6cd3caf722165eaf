"""What is counted for monitoring as cases are predicted, signed and read blind."""

from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.drift import (
    DriftEvidence,
    DriftSignal,
    alpha_for_scanner,
    inside_regions,
    share_in_top_bin,
)
from trigpoint_ml.uncertainty.estimate import FlagReason
from trigpoint_ml.uncertainty.flags import GROSS_TOLERANCES
from trigpoint_server.cases.points import landmark_distances, predicted_decisions, visible_points
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case, Prediction
from trigpoint_server.models.monitoring import BlindReadScore, DailyTotals, DriftTest, Totals
from trigpoint_server.models.releases import Release
from trigpoint_server.models.reviews import BlindRead, Review

# JOINED: What a tally keeps totals of.


PREDICTED = "predicted"
FLAGS = "flags"
SECONDS = "seconds"
BLIND_SECONDS = "blind seconds"
CORRECTION = "mm in bin "
"""With the bin's number after it."""


def add_totals(parts: Iterable[Totals]) -> Totals:
    sums: Totals = {}
    for part in parts:
        for name, (total, count) in part.items():
            total_before, count_before = sums.get(name, (0, 0))
            sums[name] = total_before + total, count_before + count
    return sums


def count_of(sums: Totals, name: str) -> int:
    return sums[name][1] if name in sums else 0


def mean_of(sums: Totals, name: str) -> float | None:
    return sums[name][0] / sums[name][1] if name in sums else None


# JOINED: What monitoring notes of a prediction, a signature and a blind read. The project's lock is held.


def count_prediction(session: Session, case: Case, release: Release, prediction: Prediction) -> None:
    """A case's first. Later ones are of whichever cases nobody got round to, which are no fair sample.

    A drawn case's flags stay out, since on a quiet day the rate would give them away.
    """
    sums: Totals = {PREDICTED: (0, 1)}
    if not case.awaits_blind_reader:
        sums[FLAGS] = len(case.flagged), len(prediction.estimates)
    _tally(session, case, sums)
    in_top_bin = share_in_top_bin(prediction.estimates, release.settings.bins)
    if in_top_bin is not None and case.image.spacing:
        watch(session, release, DriftSignal.UNCERTAINTY, case, in_top_bin)


def count_signature(session: Session, case: Case, review: Review) -> None:
    """A case's first. A confirmed point is a correction of nothing, and says nothing of coverage."""
    parts: list[Totals] = []
    if case.seconds_open:
        parts.append({BLIND_SECONDS if case.blind_chance else SECONDS: (case.seconds_open, 1)})
    if case.prediction and review.prediction_id:
        checked = {
            name: point for name, point in predicted_decisions(case).items() if name in review.decisions
        }
        moved = landmark_distances(case, checked, review.decisions)
        parts += [
            {f"{CORRECTION}{each.bin}": (distance, 1)}
            for each in case.prediction.estimates
            if each.bin and (distance := moved.get(each.name)) is not None
        ]
    if parts:
        _tally(session, case, add_totals(parts))


def count_blind_read(session: Session, case: Case, read: BlindRead) -> None:
    prediction = case.prediction
    if prediction is None:
        return
    limit = GROSS_TOLERANCES * case.project.protocol.tolerance_mm
    gross = {name for name, distance in read.distances.items() if distance and distance > limit}
    calibrated = [
        each
        for each in prediction.estimates
        if each.reason not in (FlagReason.NO_SPACING, FlagReason.IMPLAUSIBLE_SCALE)
    ]
    inside = inside_regions(calibrated, visible_points(read.decisions)) if case.image.spacing else []
    session.add(
        BlindReadScore(
            project_id=case.project_id,
            case_id=case.id,
            split_group_id=case.image.split_group_id,
            day=case.predictions[0].created_at.date(),
            scanner=scanner_of(case),
            chance=case.blind_chance,
            points=len(prediction.estimates),
            gross=len(gross),
            missed=len(gross - case.flagged.keys()),
            regions=len(inside),
            covered=sum(inside),
        )
    )
    if inside:
        watch(session, prediction.release, DriftSignal.COVERAGE, case, 1 - sum(inside) / len(inside))


def _tally(session: Session, case: Case, sums: Totals) -> None:
    key = {"project_id": case.project_id, "day": now().date(), "scanner": scanner_of(case)}
    tally = session.scalar(select(DailyTotals).filter_by(**key)) or DailyTotals(**key, sums={})
    tally.sums = add_totals([tally.sums, sums])
    session.add(tally)


# JOINED: Whether a release's calibration still holds. A warning stands for as long as its release is
# active.


def scanner_of(case: Case) -> str:
    """Empty where the file names none."""
    return case.image.dicom.scanner[:200] if case.image.dicom else ""


def watch(session: Session, release: Release, sign: DriftSignal, case: Case, value: float) -> None:
    """Of a run of one patient's cases, such as a cine's frames, the first counts: the others repeat it."""
    key, scanner = {"release_id": release.id, "sign": sign}, scanner_of(case)
    own = session.scalar(select(DriftTest).filter_by(**key, scanner=scanner))
    if own is None:
        earlier = session.scalar(select(func.count(DriftTest.id)).filter_by(**key)) or 0
        own = DriftTest(
            **key, scanner=scanner, alpha=alpha_for_scanner(earlier + 1), evidence=DriftEvidence()
        )
        session.add(own)
    if own.warned_at or own.last_patient == case.image.split_group_id:
        return

    own.last_patient = case.image.split_group_id
    own.evidence = own.evidence.updated(value, sign.bound(release.settings.bins))
    if own.evidence.run <= 1:
        own.rising_since = case.image.created_at
    if own.evidence.is_significant(own.alpha):
        own.warned_at = now()
