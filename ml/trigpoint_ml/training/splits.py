"""Which patients are learned from, and which are held out."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from trigpoint_ml.training.example import Example


class Split(StrEnum):
    TRAIN = "train"
    CALIBRATION = "calibration"
    TEST = "test"


def draw_splits(
    patients: Iterable[str],
    shares: Mapping[Split, float],
    drawn_before: Mapping[Split, int],
    enough_to_calibrate: int = 0,
) -> dict[str, Split]:
    """Deal new patients out in an order that ignores their names, each to the split most short of its share.

    Unlike a coin for each patient, this leaves no split of a small data set empty by chance.
    Calibration first gets `enough_to_calibrate`, as soon as that takes no more than a third of the patients.
    """
    counts = Counter(drawn_before)
    waiting = sorted(set(patients), key=lambda name: hashlib.sha256(name.encode()).digest())
    floor = enough_to_calibrate if counts.total() + len(waiting) >= 3 * enough_to_calibrate else 0
    splits = {}
    for patient in waiting:
        total = counts.total() + 1
        shortest = max(shares, key=lambda split: shares[split] * total - counts[split])
        splits[patient] = Split.CALIBRATION if counts[Split.CALIBRATION] < floor else shortest
        counts[splits[patient]] += 1
    return splits


def hold_out_calibration(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Training and calibration examples. Errors need a spacing, so patients with none can only train."""
    measurable = (example.patient for example in examples if example.spacing)
    splits = draw_splits(measurable, {Split.TRAIN: 0.8, Split.CALIBRATION: 0.2}, {})
    held_out = {patient for patient, split in splits.items() if split is Split.CALIBRATION}
    return (
        [example for example in examples if example.patient not in held_out],
        [example for example in examples if example.patient in held_out],
    )
