import math

import pytest

from harness.needs import real_data
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.protocols.measurements import MeasuredValue, measure
from trigpoint_ml.protocols.protocol import Protocol, load_protocol

CEPH = load_protocol("ceph19")
TENTH = Spacing(0.1, 0.1, "test")
EITHER_WAY = pytest.mark.parametrize("facing", [1, -1], ids=["right", "left"])


def measured(value, points, spacing=TENTH, normal=None):
    protocol = Protocol(
        name="shapes",
        tolerance_mm=1,
        landmarks=["o", "a", "b"],
        facing={"back": ["o"], "front": ["a"]},
        measurements=[{"name": "m", "value": value, "normal": normal}],
    )
    return next(iter(measure(protocol, points, spacing)), None)


@EITHER_WAY
def test_a_real_cephalogram_gives_the_worked_values(facing):
    labels = read_labels(real_data("isbi2015") / "junior.csv", CEPH)
    points = {
        each.landmark: (facing * each.point[0], each.point[1]) for each in labels if each.image == "001.jpg"
    }
    assert [(each.name, each.value, each.unit, each.class_) for each in measure(CEPH, points, TENTH)] == [
        (name, pytest.approx(value, abs=0.001), unit, class_)
        for name, value, unit, class_ in [
            ("SNA", 84.433, "deg", "above"),
            ("SNB", 87.326, "deg", "above"),
            ("ANB", -2.893, "deg", "below"),
            ("ODI", 50.127, "deg", "below"),
            ("APDI", 92.165, "deg", "above"),
            ("FHI", 0.676, "ratio", "above"),
            ("FHA", 33.393, "deg", "normal"),
            ("MW", -0.985, "mm", None),
            ("OVERJET", -0.946, "mm", "below"),
            ("OVERBITE", -0.275, "mm", "below"),
        ]
    ]


@EITHER_WAY
@pytest.mark.parametrize("tilt", [-1, 1])
def test_the_signs_in_a_drawn_face(facing, tilt):
    """The Frankfort plane is level and the facial plane upright; the palate and A-B lean by 45 degrees."""
    drawn = {"porion": (0, 0), "orbitale": (80, 0), "nasion": (100, -20), "pogonion": (100, 100)}
    drawn |= {
        "pns": (50, 30),
        "ans": (70, 30 + 20 * tilt),
        "a_point": (90, 40),
        "b_point": (90 + 9 * tilt, 49),
    }
    drawn |= {"menton": (90, 110), "gonion": (20, 110)}
    drawn |= {"lower_incisor": (95, 60), "upper_incisor": (95 + 30 * tilt, 100)}
    points = {name: (facing * x, y) for name, (x, y) in drawn.items()}
    values = {each.name: each.value for each in measure(CEPH, points, TENTH)}
    assert values == pytest.approx(
        {"ODI": 90, "APDI": 90 + 90 * tilt, "MW": 5 * tilt, "OVERJET": 3 * tilt, "OVERBITE": 4}
    )


def test_each_axis_has_its_own_spacing():
    points, spacing = {"o": (0, 0), "a": (10, 0), "b": (30, 10)}, Spacing(0.1, 0.4, "test")
    assert measured({"distance": ["o", "b"]}, points, spacing).value == pytest.approx(5)
    angle = measured({"angle": [["o", "a"], ["o", "b"]]}, points, spacing)
    assert angle.value == pytest.approx(math.degrees(math.asin(4 / 5)))


def test_without_a_spacing_only_distances_lose_their_class():
    points = {"o": (0, 0), "a": (3, 0), "b": (0, 4)}
    assert measured({"distance": ["a", "b"]}, points, None, (1, 9)) == MeasuredValue("m", 5, "px", None)
    angle = measured({"angle": [["o", "a"], ["o", "b"]]}, points, None, (80, 100))
    assert angle == MeasuredValue("m", 90, "deg", "normal")


@pytest.mark.parametrize(("pixels", "class_"), [(19, "below"), (20, "normal"), (45, "normal"), (46, "above")])
def test_the_bounds_are_normal(pixels, class_):
    points = {"o": (1403, 0), "a": (1403 + pixels, 0)}
    assert measured({"distance": ["o", "a"]}, points, normal=(2, 4.5)).class_ == class_


@pytest.mark.parametrize(
    ("value", "points"),
    [
        ({"distance": ["o", "b"]}, {"o": (0, 0)}),
        ({"distance": ["o", "b"]}, {"o": (0, 0), "b": (math.nan, 1)}),
        ({"signed_distance": ["o", "b"]}, {"o": (0, 0), "b": (1, 1)}),
        ({"angle": [["o", "a"], ["o", "b"]]}, {"o": (1, 1), "a": (1, 1), "b": (2, 2)}),
        ({"along": [["o", "b"], ["o", "a"]]}, {"o": (1, 1), "a": (1, 1), "b": (2, 2)}),
        (
            {"ratio": [{"distance": ["o", "b"]}, {"distance": ["o", "a"]}]},
            {"o": (1, 1), "a": (1, 1), "b": (2, 2)},
        ),
    ],
    ids=[
        "missing",
        "not finite",
        "facing unknown",
        "no direction",
        "nothing to run along",
        "divided by zero",
    ],
)
def test_what_has_no_value_is_left_out(value, points):
    assert measured(value, points) is None
