import numpy as np
import pytest

from trigpoint_ml.geometry import Spacing
from trigpoint_ml.protocols.measurements import measure
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason, Region
from trigpoint_ml.uncertainty.intervals import (
    calibrate_factors,
    classes_in_doubt,
    compute_intervals,
    points_of,
)

SPACING = Spacing(0.5, 0.25, "test")
SHAPES = Protocol(
    name="shapes",
    tolerance_mm=1,
    landmarks=["o", "a", "b"],
    facing={"back": ["o"], "front": ["a"]},
    measurements=[
        {"name": "length", "value": {"distance": ["o", "a"]}, "normal": [400, 500]},
        {"name": "corner", "value": {"angle": [["o", "a"], ["o", "b"]]}},
        {"name": "overhang", "value": {"signed_distance": ["a", "b"]}},
    ],
)
ONES = {"length": 1, "corner": 1, "overhang": 1}


def estimate(name, x, y, xx=1.0, xy=0.0, yy=1.0, scale=4.0, **more):
    return Estimate(name=name, x=x, y=y, region=Region(cov_xx=xx, cov_xy=xy, cov_yy=yy, scale=scale), **more)


def test_a_length_takes_the_variance_along_it_from_unchecked_points_alone():
    """Along x, the regions reach 2 * 3 and 2 * 4 pixels of 0.5 mm: 3 and 4 mm, which add up to 5."""
    both = [estimate("o", 0, 0, xx=9, xy=2), estimate("a", 1000, 0, xx=16, yy=25)]
    found = compute_intervals(SHAPES, points_of(both), both, SPACING, ONES)["length"]
    assert (found.low, found.high, found.hinges_on) == (
        pytest.approx(495, abs=0.01),
        pytest.approx(505, abs=0.01),
        "a",
    )
    assert found.chances == pytest.approx({"below": 0, "normal": 0.5, "above": 0.5})

    assert compute_intervals(SHAPES, points_of(both), both[:1], SPACING, ONES)[
        "length"
    ].high == pytest.approx(503, abs=0.01)
    assert compute_intervals(SHAPES, points_of(both), [], SPACING, ONES) == {}


@pytest.mark.parametrize(("pixels", "chance", "doubts"), [(992, 0.95, {}), (999, 0.581, {"a": ["length"]})])
def test_a_class_in_doubt_names_the_landmark_that_it_hinges_on(pixels, chance, doubts):
    """The interval is 4 mm each way. A bound at its end leaves 5% outside; one at an eighth, z = 0.206."""
    both = [estimate("o", 0, 0, xx=1e-6, yy=1e-6), estimate("a", pixels, 0, xx=16)]
    found = compute_intervals(SHAPES, points_of(both), both, SPACING, ONES)["length"]
    assert found.chances["normal"] == pytest.approx(chance, abs=0.001)
    assert classes_in_doubt(SHAPES, both, SPACING, ONES) == doubts


def test_a_sign_that_may_flip_widens_the_interval_to_hold_both():
    points = [estimate("o", 0, 0), estimate("a", 100, 0), estimate("b", 101, 40)]
    found = compute_intervals(SHAPES, points_of(points), points, SPACING, ONES)["overhang"]
    assert found.low < -10 < 10 < found.high


@pytest.mark.parametrize(
    ("doubtful", "spacing", "factors"),
    [
        ({"scale": None}, SPACING, ONES),
        ({"reason": FlagReason.UNFAMILIAR}, SPACING, ONES),
        ({}, None, ONES),
        ({}, SPACING, {}),
    ],
    ids=["no region", "unfamiliar", "no spacing", "no factor"],
)
def test_what_is_not_calibrated_gets_no_interval(doubtful, spacing, factors):
    both = [estimate("o", 0, 0), estimate("a", 1000, 0, **doubtful)]
    assert compute_intervals(SHAPES, points_of(both), both, spacing, factors) == {}


def test_calibrated_intervals_cover_nine_in_ten_though_errors_are_shared_and_heavy_tailed():
    random = np.random.default_rng(0)

    def image():
        truth = np.array([[0, 0], [900, 50], [300, 700]]) + random.normal(0, 30, (3, 2))
        size = random.uniform(1, 6)
        guess = truth + size * (random.standard_t(3, (3, 2)) + 2 * random.normal(size=2))
        estimates = [
            estimate(name, *xy, xx=size**2, yy=size**2) for name, xy in zip("oab", guess, strict=True)
        ]
        return estimates, dict(zip("oab", map(tuple, truth), strict=True)), SPACING

    assert calibrate_factors(SHAPES, [image() for _ in range(8)]) == {}
    factors = calibrate_factors(SHAPES, [image() for _ in range(500)])
    covered = []
    for estimates, truth, _ in (image() for _ in range(500)):
        found = compute_intervals(SHAPES, points_of(estimates), estimates, SPACING, factors)
        covered.append(
            [found[m.name].low <= m.value <= found[m.name].high for m in measure(SHAPES, truth, SPACING)]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.9] * 3, abs=0.045)
