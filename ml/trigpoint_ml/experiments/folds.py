"""Which fold each image is tested in. A patient is never in two."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.matching import ImageIndex, NoSuchImageError
from trigpoint_ml.labels.table import Row, read_table


class Member(NamedTuple):
    image: str
    patient: str


def deal_folds(members: Sequence[Member], count: int) -> dict[str, int]:
    """Folds from 1, equal in patients. The same patients always get the same folds."""
    patients = sorted({member.patient for member in members}, key=_lot)
    if len(patients) < count:
        raise InputError(f"{count} folds need {count} labelled patients, and there are {len(patients)}")
    fold_of = {patient: place % count + 1 for place, patient in enumerate(patients)}
    return {member.image: fold_of[member.patient] for member in members}


def read_folds(path: Path, members: Sequence[Member], other_images: Sequence[str] = ()) -> dict[str, int]:
    """From the columns `image` and `fold`. Rows of other images are passed over."""
    index = ImageIndex([*(member.image for member in members), *other_images])
    listed: dict[str, int] = {}
    problems = []
    for row in read_table(path, ["image", "fold"]).rows:
        try:
            fold, image = _fold(row), _image(row, index)
        except InputError as error:
            problems.append(str(error))
            continue
        if image and listed.setdefault(image, fold) != fold:
            problems.append(f"{row.origin}: {image} is in fold {listed[image]} already")
    refuse_if_any(problems)
    refuse_if_any(
        [f"{path}: {image} is labelled, but has no fold" for image, _ in members if image not in listed]
    )

    first_of: dict[str, str] = {}
    for image, patient in members:
        if listed[first := first_of.setdefault(patient, image)] != listed[image]:
            problems.append(f"{path}: {first} and {image} are of one patient, but in different folds")
    refuse_if_any(problems)
    folds = {member.image: listed[member.image] for member in members}
    if len(set(folds.values())) < 2:
        raise InputError(f"{path}: all the labelled images are in one fold, which leaves none to train on")
    return folds


def _lot(patient: str) -> bytes:
    """Unrelated to the order in which a fold's patients are then held out to calibrate."""
    return hashlib.sha256(f"fold {patient}".encode()).digest()


def _fold(row: Row) -> int:
    fold = row.number("fold")
    if fold < 0 or not fold.is_integer():
        raise InputError(f"{row.origin}: fold is {row.text('fold')}; folds are whole numbers from 0")
    return int(fold)


def _image(row: Row, index: ImageIndex) -> str | None:
    try:
        return index.find(row.text("image"))
    except NoSuchImageError:
        return None
    except InputError as error:
        raise InputError(f"{row.origin}: {error}") from error
