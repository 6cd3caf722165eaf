from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from trigpoint_ml.evaluation.splits import Split, draw_splits, hold_out_calibration, patients_for_tests
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.examples import Example

SHARES = {Split.TRAIN: 0.7, Split.CALIBRATION: 0.2, Split.TEST: 0.1}


def counts_after(*arrivals):
    """Training, calibration and test patients, after they came in groups of these sizes."""
    counts = Counter()
    for group, size in enumerate(arrivals):
        counts.update(draw_splits((f"{group}/{n}" for n in range(size)), SHARES, counts).values())
    return tuple(counts[split] for split in Split)


@pytest.mark.parametrize(
    ("patients", "expected"),
    [(10, (7, 2, 1)), (30, (19, 10, 1)), (40, (20, 10, 10)), (100, (70, 20, 10)), (300, (210, 60, 30))],
)
def test_thirty_patients_calibrate_and_forty_are_enough_for_the_gate(patients, expected):
    assert counts_after(patients) == expected


@pytest.mark.parametrize("arrivals", [[1] * 40, [30, *[1] * 10], [29, 11], [25, 5, 10]])
def test_forty_patients_are_enough_in_whatever_groups_they_come(arrivals):
    assert counts_after(*arrivals) == (20, 10, 10)


def examples(count, spacing):
    return [Example(str(n), str(n), 9, 9, spacing, np.zeros((1, 2)), read=None) for n in range(count)]


@pytest.mark.parametrize(("patients", "held_out"), [(1, 0), (30, 10), (45, 10), (100, 20)])
def test_the_commands_hold_out_the_same_patients_with_and_without_a_spacing(patients, held_out):
    measured, unmeasured = (
        [each.patient for each in hold_out_calibration(examples(patients, spacing))[1]]
        for spacing in (Spacing(1, 1, "test"), None)
    )
    assert measured == unmeasured
    assert len(measured) == held_out


def test_a_confirmed_point_teaches_and_never_calibrates():
    both, first, neither = (np.array([[x, x], [y, y]]) for x, y in [(1, 2), (1, np.nan), (np.nan, np.nan)])
    everyone = [
        replace(each, points=both, independent=first if int(each.patient) < 10 else neither)
        for each in examples(100, None)
    ]
    training, calibration = hold_out_calibration(everyone)

    np.testing.assert_equal([each.points for each in training], [both] * 98)
    np.testing.assert_equal([each.points for each in calibration], [first] * 2)


@pytest.mark.parametrize(("labelled", "more"), [(0, 40), (30, 10), (35, 5), (40, 0)])
def test_forty_patients_give_the_gate_its_ten(labelled, more):
    drawn = Counter(draw_splits(map(str, range(labelled)), SHARES, {}).values())
    assert patients_for_tests(10 - drawn[Split.TEST], SHARES, drawn) == more
