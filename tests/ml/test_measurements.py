"""The measurements of `ceph19`. test_measurement_cases.py has the operations that they are built from."""

import pytest

from harness.needs import real_data
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.protocols.measurements import measure
from trigpoint_ml.protocols.protocol import load_protocol

CEPH = load_protocol("ceph19")
TENTH = Spacing(0.1, 0.1, "test")
EITHER_WAY = pytest.mark.parametrize("facing", [1, -1], ids=["right", "left"])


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
