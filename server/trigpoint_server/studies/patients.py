"""Patients, and the split that each is given once."""

from collections.abc import Collection

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from trigpoint_ml.training.splits import Split, draw_splits
from trigpoint_server.studies.tables import Image, Patient

SHARES = {Split.TRAIN: 0.7, Split.CALIBRATION: 0.2, Split.TEST: 0.1}
# Two for each of five bins. By its share alone, a project would need 50 patients before it could calibrate.
_ENOUGH_TO_CALIBRATE = 10
_BY_KEY = select(Patient).where(
    Patient.project_id == bindparam("project"), Patient.key.in_(bindparam("keys"))
)


def patients_by_key(session: Session, project_id: int, keys: Collection[str]) -> dict[str, Patient]:
    """Those who are new are stored with the first image that names them."""
    known = {each.key: each for each in session.scalars(_BY_KEY, {"project": project_id, "keys": list(keys)})}
    return {key: known.get(key) or Patient(project_id=project_id, key=key) for key in keys}


def reassign(session: Session, image: Image, key: str) -> None:
    """Move an image to the right patient, unless that would carry it from one split into another."""
    before, after = image.patient, patients_by_key(session, image.project_id, [key])[key]
    after.split = after.split or before.split
    if before.split in (None, after.split):
        image.patient = after


def fix_splits(
    session: Session, project_id: int, independent: Collection[Patient], assisted: Collection[Patient]
) -> None:
    """Give a split to those who have none yet.

    Patients with independent labels draw lots. Points placed with a prediction in view can never calibrate
    or test, so holding out a patient who has only those would waste them: such patients train.
    """
    drawn = select(Patient.split, func.count()).where(Patient.project_id == project_id, Patient.split_by_lot)
    counts = {split: count for split, count in session.execute(drawn.group_by(Patient.split)) if split}
    waiting = {patient.key: patient for patient in independent if patient.split is None}
    for key, split in draw_splits(waiting, SHARES, counts, _ENOUGH_TO_CALIBRATE).items():
        waiting[key].split, waiting[key].split_by_lot = split, True
    for patient in assisted:
        patient.split = patient.split or Split.TRAIN
