"""Teeth. Each shape has its biting edge at the origin and its roots along +y."""

from trigpoint_ml.arrays import Floats
from trigpoint_ml.synthetic.landmarks import LANDMARKS
from trigpoint_ml.synthetic.outline import curve, placed
from trigpoint_ml.synthetic.plate import Plate

_INCISOR = "0,0! 1.6,2 3.1,6.5 3.2,10.5 2.4,17 0,24! -2.2,17 -3.2,10.5 -2.7,7 -1.2,2.5 0,0!"
_PREMOLAR = "0,0! 2.8,1.6 3.6,4 2.6,8.5 1.9,15 0,21.5! -1.9,15 -2.6,8.5 -3.6,4 -2.8,1.6 0,0!"
_MOLAR = (
    "0,1.2! 2.8,0 5,1.6 5.2,4.5 4.3,8 4.2,14 2.4,19.5! 1.3,14 0,11 "
    "-1.5,14 -3.4,19! -4.5,14 -4.3,8 -5.2,4.5 -5,1.6 -2.8,0 0,1.2!"
)
_CROWN_MM = 7.5
# Canine to second molar: shape, and where the upper tooth meets the plane of the bite.
_CHEEK_TEETH = (
    (_PREMOLAR, 64.5, 72.8),
    (_PREMOLAR, 57.5, 71.8),
    (_PREMOLAR, 50.5, 70.6),
    (_MOLAR, 41.5, 69),
    (_MOLAR, 31, 67),
)


def draw_upper_teeth(plate: Plate) -> None:
    tip = LANDMARKS["upper_incisor"]
    _tooth(plate, curve(_INCISOR), tip.x, tip.y, 180 - 24, 0.3)
    for shape, x, y in _CHEEK_TEETH:
        _pair(plate, curve(shape), x, y, 180 - (x - 40) / 2)


def draw_lower_teeth(plate: Plate) -> None:
    tip = LANDMARKS["lower_incisor"]
    _tooth(plate, 0.92 * curve(_INCISOR), tip.x, tip.y, 28, 0.28)
    for shape, x, y in _CHEEK_TEETH:
        _pair(plate, curve(shape), x - 1.5 + (64.5 - x) / 8, y - 1, 12 + (x - 30) / 5)


def _pair(plate: Plate, shape: Floats, x: float, y: float, degrees: float) -> None:
    """Left and right never quite coincide."""
    _tooth(plate, shape, x, y, degrees, 0.15)
    _tooth(plate, shape, x - 1.4, y - 0.7, degrees + 2, 0.08)


def _tooth(plate: Plate, shape: Floats, x: float, y: float, degrees: float, density: float) -> None:
    outline = placed(shape, x, y, degrees)
    plate.solid(outline, density, 1.2, edge=0.6 * density)
    plate.bone(outline[shape[:, 1] < _CROWN_MM], 0.4 * density, 0.6 * density)  # enamel
    plate.line(placed(curve("0,4 0,10 0,19"), x, y, degrees), -0.3 * density, 1)  # pulp
