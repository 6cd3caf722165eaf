"""The split of patients into training, calibration and test, and into the folds of a cross-validation."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.evaluation.gate import MIN_PATIENTS
from trigpoint_ml.files.tables import TableRow, read_table
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.labels.image_files import ImageIndex


class Split(StrEnum):
    TRAIN = "train"
    CALIBRATION = "calibration"
    TEST = "test"


# Two patients for each of five bins.
_ENOUGH_TO_CALIBRATE = 10


def draw_splits(
    patients: Iterable[str], shares: Mapping[Split, float], drawn_before: Mapping[Split, int]
) -> dict[str, Split]:
    """Assign new patients in the order of their hashes, each to the split most short of its share.

    Unlike a coin for each patient, this leaves no split of a small data set empty by chance. By the shares
    alone, it would take 50 patients to calibrate and 100 to use the gate, so those splits are filled first.
    """
    waiting = sorted(set(patients), key=lambda name: hashlib.sha256(name.encode()).digest())
    counts = Counter(drawn_before)
    minimum = _minimum_counts(counts.total() + len(waiting), shares)
    splits = _assign_by_shares(len(waiting), shares, counts)
    if minimum - counts - Counter(splits):
        first = list((minimum - counts).elements())[: len(waiting)]
        splits = first + _assign_by_shares(len(waiting) - len(first), shares, counts + Counter(first))
    return dict(zip(waiting, splits, strict=True))


def patients_for_tests(tests: int, shares: Mapping[Split, float], drawn_before: Mapping[Split, int]) -> int:
    """Count the new patients that it takes until `tests` of them are in the test split."""
    counts, before = Counter(drawn_before), Counter(drawn_before)
    while counts[Split.TEST] - before[Split.TEST] < tests:
        counts.update(draw_splits(["the next"], shares, counts).values())
    return counts.total() - before.total()


def _minimum_counts(patients: int, shares: Mapping[Split, float]) -> Counter[Split]:
    """Calibration is filled once it takes no more than a third. The next patients are for the gate."""
    spare = patients - 3 * _ENOUGH_TO_CALIBRATE
    if spare < 0:
        return Counter()
    tests = min(spare, MIN_PATIENTS) if Split.TEST in shares else 0
    return Counter({Split.CALIBRATION: _ENOUGH_TO_CALIBRATE, Split.TEST: tests})


def _assign_by_shares(patients: int, shares: Mapping[Split, float], before: Counter[Split]) -> list[Split]:
    counts, splits = before.copy(), []
    for _ in range(patients):
        total = counts.total() + 1
        splits.append(max(shares, key=lambda split: shares[split] * total - counts[split]))
        counts[splits[-1]] += 1
    return splits


def hold_out_calibration(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split examples into those for training and those for calibration.

    A confirmed point is a model's own output, so it never calibrates. A patient who has only those trains.
    A patient with no spacing is held out like any other, and can calibrate the model once it is known.
    """
    independent = [
        each if each.independent is None else replace(each, points=each.independent) for each in examples
    ]
    independent = [each for each in independent if np.isfinite(each.points).any()]
    splits = draw_splits(
        (each.patient for each in independent), {Split.TRAIN: 0.8, Split.CALIBRATION: 0.2}, {}
    )
    return (
        [each for each in examples if splits.get(each.patient) is not Split.CALIBRATION],
        [each for each in independent if splits[each.patient] is Split.CALIBRATION],
    )


class FoldImage(NamedTuple):
    image: str
    patient: str


def assign_folds(images: Sequence[FoldImage], count: int) -> dict[str, int]:
    """Number folds from 1, with equally many patients. The same patients always get the same folds."""
    patients = sorted({each.patient for each in images}, key=_fold_hash)
    if len(patients) < count:
        raise InputError(f"{count} folds need {count} labelled patients, and there are {len(patients)}")
    fold_of = {patient: place % count + 1 for place, patient in enumerate(patients)}
    return {each.image: fold_of[each.patient] for each in images}


def read_folds(path: Path, images: Sequence[FoldImage], other_images: Sequence[str] = ()) -> dict[str, int]:
    """Read the columns `image` and `fold`. Rows of other images are ignored."""
    index = ImageIndex([*(each.image for each in images), *other_images])
    listed: dict[str, int] = {}
    problems = []
    for row in read_table(path, ["image", "fold"]).rows:
        try:
            fold, image = _read_fold(row), index.find_if_present(row.text("image"), row.origin)
        except InputError as error:
            problems.append(str(error))
            continue
        if image and listed.setdefault(image, fold) != fold:
            problems.append(f"{row.origin}: {image} is in fold {listed[image]} already")
    raise_if_any(problems)
    raise_if_any(
        [f"{path}: {image} is labelled, but has no fold" for image, _ in images if image not in listed]
    )

    first_of: dict[str, str] = {}
    for image, patient in images:
        if listed[first := first_of.setdefault(patient, image)] != listed[image]:
            problems.append(f"{path}: {first} and {image} are of one patient, but in different folds")
    raise_if_any(problems)
    folds = {each.image: listed[each.image] for each in images}
    if len(set(folds.values())) < 2:
        raise InputError(f"{path}: all the labelled images are in one fold, which leaves none to train on")
    return folds


def _fold_hash(patient: str) -> bytes:
    """The prefix makes this order independent of the one in which `draw_splits` takes patients."""
    return hashlib.sha256(f"fold {patient}".encode()).digest()


def _read_fold(row: TableRow) -> int:
    fold = row.number("fold")
    if fold < 0 or not fold.is_integer():
        raise InputError(f"{row.origin}: fold is {row.text('fold')}; folds are whole numbers from 0")
    return int(fold)
