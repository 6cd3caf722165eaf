"""The braincase and the base of the skull."""

import numpy as np

from trigpoint_ml.synthetic.landmarks import LANDMARKS
from trigpoint_ml.synthetic.outline import curve, oval, placed
from trigpoint_ml.synthetic.plate import Plate

_OUTER_TABLE = "-52,44 -78,39 -99,19 -109,-14 -100,-50 -72,-80 -32,-95 8,-92 42,-76 63,-51 70,-30 72,-17"
_INNER_TABLE = "-52,43.5 -76,34 -93,16 -102,-14 -94,-47 -68,-74 -31,-88 7,-86 38,-71 57,-48 62,-30 60,-17"
# Sella is the middle of this fossa, which opens upwards between the clinoid processes.
_FOSSA = "5.2,-4.6 5.3,-1 3.8,3.2 0,4.6 -3.9,3.2 -5.3,-0.8 -4.6,-5"


def draw_cranium(plate: Plate) -> None:
    _vault(plate)
    _front_of_base(plate)
    _back_of_base(plate)
    _ear(plate)


def _vault(plate: Plate) -> None:
    outer, inner = curve(f"{_OUTER_TABLE} nasion! 64.5,-9.6 61.4,-13"), curve(_INNER_TABLE)
    plate.bone(np.vstack([outer, inner[::-1]]), 0.2, 0.14)
    plate.fill(curve(f"{_INNER_TABLE} 52,-7 26,4 10,22 -14,28 -32,41"), 0.22, 1.6)
    plate.line(inner, 0.07, 2.5, 1.2)
    plate.fill(oval(-18, -28, 60, 42), -0.13, 9)  # the beam crosses least bone in the middle
    plate.fill(
        curve("67,-12 69.3,-19 67.5,-30 64.5,-34 62.5,-24 62.5,-15 67,-12"), -0.11, 0.8
    )  # frontal sinus
    for groove in (
        "9,-8 8,-22 2,-38 0,-54 -6,-70 -8,-82",
        "7,-24 -6,-33 -20,-39 -33,-54 -46,-62",
        "-8,2 -22,-8 -40,-13 -56,-26 -72,-30",
    ):
        plate.line(curve(groove), -0.025, 1.1, 0.5)
    random = np.random.default_rng(0)
    for suture in ("13,-90 17,-68 19,-46 19,-22", "-98,-42 -82,-16 -68,4 -52,20"):
        course = curve(suture)[::3]
        plate.line(course + random.normal(0, 0.7, course.shape), -0.035, 0.7, 0.4)


def _front_of_base(plate: Plate) -> None:
    plate.line(curve("64,-17 56,-23 44,-23.5 31,-17 18,-9.5 6,-6.5 1,-6"), 0.24, 1.2, 0.4)  # orbital roofs
    plate.line(curve("62,-16 53,-20 42,-20 30,-14.5 16,-8.5"), 0.13, 1, 0.5)
    plate.line(curve("60,-11 46,-8.5 32,-7.5 18,-6.6 9,-5 4,-4.6"), 0.18)  # cribriform plate and planum
    plate.line(curve("16,-24 23,-13 26,-2 23,9 14,18 2,23 -8,23"), 0.16, 1)  # greater wings
    plate.line(curve("21,-20 27,-11 29,0 25,12 15,21"), 0.09, 1, 0.4)
    sinus = curve("7,-2.5 14,-4 21,-3 23,5 20,14 10,17 1,14 -1,8.5 4.5,5 7,-2.5")
    plate.bone(sinus, -0.12, 0.18, 1.2)


def _back_of_base(plate: Plate) -> None:
    sella = LANDMARKS["sella"]
    plate.line(placed(curve(f"9,-5.4 {_FOSSA} -3.6,-7.5"), sella.x, sella.y), 0.26, 1)
    plate.fill(oval(sella.x, sella.y, 4.8, 4.2), -0.05, 0.8)
    # Articulare is where the underside of the clivus crosses the back of the ramus.
    clivus = "-4.6,-6.5! -7.4,-5.5 -9,3 -15,16 -23,30 -27,38.5! articulare -4,25.5 10,21! 1,14 -2,7 -5.4,1"
    plate.bone(curve(clivus), 0.05, 0.12)
    plate.line(curve("-28,39 articulare -4,25.5 12,20.5"), 0.09)
    plate.line(curve("-20,27 -16,20 -10,17.5 -4,20 1,24 8,23"), 0.17, 1.3, 0.4)  # the jaw's socket
    plate.line(curve("-88,24 -74,33 -60,38 -46,39"), 0.14, 2, 0.8)


def _ear(plate: Plate) -> None:
    plate.fill(curve("-8,13! -20,7 -36,2 -47,6 -45,20 -34,30 -20,26 -8,13!"), 0.22, 3)  # petrous bone
    plate.line(curve("-8,11 -20,6 -35,1.5 -48,3 -54,13 -53,27"), 0.08, 1.4, 0.7)
    plate.fill(curve("-54,26 -49,39 -42,48 -35,45 -30,29"), 0.09, 0.9)  # mastoid
    random = np.random.default_rng(1)
    for x, y, radius in random.normal((-44, 24, 1.2), (6, 8, 0.3), (130, 3)):
        plate.fill(oval(x, y, radius, 1.2 * radius), -0.03, 0.4)
    porion = LANDMARKS["porion"]
    canal = oval(porion.x, porion.y + 4.4, 3.8, 4.4)
    plate.fill(canal, -0.24, 0.5)
    plate.line(oval(porion.x, porion.y + 4.4, 4.6, 5.2), 0.09, 1.3, 0.5)
