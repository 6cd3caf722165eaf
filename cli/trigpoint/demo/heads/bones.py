"""Drawing the template's bones, teeth and soft tissue."""

import numpy as np

from trigpoint.demo.heads.template import LANDMARKS, Plate, curve, oval, place
from trigpoint_ml.types import Floats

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
        trainer = curve(suture)[::3]
        plate.line(trainer + random.normal(0, 0.7, trainer.shape), -0.035, 0.7, 0.4)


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
    plate.line(place(curve(f"9,-5.4 {_FOSSA} -3.6,-7.5"), sella.x, sella.y), 0.26, 1)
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


_NASAL_FLOOR = "pns! 30,43.4 46,43 60,43.2 67,43.6 ans!"
_PALATE = "70,48 a_point 69.4,57 71.8,62.5! 63,63! 58,55 50,49.5 34,47 pns!"
_RAMUS = "-10,19.8 -14.4,22 -15.9,26.5 articulare -13.4,42 -12.2,56 -11.4,69 gonion -0.5,83"
_CHIN = "menton gnathion pogonion 64.5,98 b_point 64.6,86.5 66,82.5!"
_BORDER = f"14,89 30,98.5 46,108 {_CHIN}"
_CREST = "56,82 42,78 28,73.5 21,68 19,56 20.5,43 19.5,31! 12,37.5 4,40.5 -2.5,35 -5,27 -6,21.6 -10,19.8"


def draw_upper_face(plate: Plate) -> None:
    plate.bone(curve("nasion! 72,-2.5 77,5 82,12.5! 75,7.5 69,1 63,-8.5! nasion!"), 0.13, 0.13)  # nasal bone
    plate.line(curve("65,-10.2 67.5,-9 nasion 71,-8.6"), -0.1, 0.5, 0.25)  # its suture
    midface = "nasion! 70.5,2 72,12 68.5,26 66.5,38 69,44! 60,60 24,60 17,44 18,20 26,-6 nasion!"
    plate.fill(curve(midface), 0.1, 1.8)
    _orbit(plate)
    sinus = curve("26,20 38,18.5 50,23.5 60,26 62,36 56,46 44,50 30,48 23.5,38 26,20")
    plate.bone(sinus, -0.1, 0.17, 1.6)
    plate.line(curve("43,14 42,26 43.5,37 47.5,42 51,36 53,24"), 0.17, 1.5, 0.5)  # zygomatic buttress
    plate.fill(curve("48,19 30,21 6,20 4,24 26,28 46,34"), 0.055, 1)  # zygomatic arch
    plate.bone(curve("19,14 22,18 21.5,28 19,39! 16.5,27 15.5,18 19,14"), -0.08, 0.19, 0.7)  # fissure
    plate.fill(curve("15,20 17.5,42 14,52 8,46 5,26"), 0.06, 0.8)  # pterygoid plates
    for x, y in ((33, -1), (40, -3), (36, 7), (44, 5), (31, 11)):
        plate.bone(oval(x, y, 4, 4.5), -0.03, 0.06, 0.7)  # ethmoid cells
    plate.bone(curve(f"{_NASAL_FLOOR} {_PALATE}"), 0.11, 0.2)
    plate.fill(curve("22,47 50,49 62,62 50,63 24,59 22,47"), 0.07, 1)  # alveolar bone


def _orbit(plate: Plate) -> None:
    plate.fill(oval(52, 0, 11, 17), -0.06, 2.5)
    plate.line(curve("60,-17 52,-11 47.5,-1 47.2,10 50,17.6 orbitale 60,18.6 64,14"), 0.2, 1.2, 0.35)
    plate.line(curve("54,-15 46,-9 42.5,1 43,14"), 0.1, 1.2, 0.5)
    plate.line(curve("52,19.5 42,16.5 32,12 24,9"), 0.09)
    plate.line(curve("65,-7 64.5,4 66,16 65,28"), 0.07, 1.4, 0.6)


def draw_mandible(plate: Plate) -> None:
    plate.bone(curve(f"{_RAMUS} {_BORDER} {_CREST}"), 0.13, 0.08, 1.4)
    # The side further from the film is magnified more, so its border shows twice.
    plate.line(curve("-11.5,42 -10,56 -9,68 -5.5,75.5 2,80 16,86.5 32,97 46,106.5"), 0.05, 1.2, 0.5)
    plate.line(curve("2,82 14,87.2 30,96.6 46,106 55,109.5"), 0.12, 3, 0.7)
    plate.bone(curve(f"{_CHIN} 60,83 55,90 51.8,100 53.2,108.5 menton"), 0.03, 0.22, 1.5)  # symphysis
    plate.line(curve("19,50 19.5,64 25,75 38,84"), 0.07, 2, 0.7)  # oblique ridge
    plate.line(curve("1,50 4,64 14,78 30,88.5 44,92"), -0.04, 2.8, 0.6)  # the nerve's canal
    plate.fill(oval(-10.3, 25, 4.2, 4.5), 0.05, 1)  # condyle


_BODY = "-7.5,-6.5! 0,-5.6 6.8,-5.4! 6.8,0 8,7.2! 0,5.4 -7.6,6! -7,0 -7.5,-6.5!"
_FACETS = "-8,-6 -12,-10.5! -18,-4 -20,8! -14,5 -8,0"
_SPINOUS_PROCESS = "-21,-2! -28,0.5 -38,6 -39,10 -30,8.5 -22,6.5! -21,-2!"
_ATLAS = "-27,48 -40,50 -52,51 -59,51.5 -60,57 -52,58 -40,56.5 -27,58"
_AXIS = "-25,43.5 -21.5,47 -21,58 -19,70 -18,80! -26,78 -34,78.5! -33,68 -30.5,58 -29,47 -25,43.5"
_AXIS_ARCH = "-34,64 -46,65 -58,65 -67,69 -67,77 -57,77 -46,76 -42,81! -34,73"


def draw_spine(plate: Plate) -> None:
    plate.bone(curve(_ATLAS), 0.07, 0.11)
    plate.bone(oval(-16.8, 51, 3, 5.5), 0.08, 0.14)
    plate.bone(curve(_AXIS), 0.11, 0.15)
    plate.bone(curve(_AXIS_ARCH), 0.07, 0.12)
    for x, y, tilt in ((-27, 89, 4), (-29, 106, 7), (-32, 123, 10), (-35.5, 140, 13), (-40, 157, 15)):
        plate.bone(place(curve(_BODY), x, y, tilt), 0.11, 0.17)
        plate.bone(place(curve(_FACETS), x, y, tilt), 0.09, 0.11)
        plate.bone(place(curve(_SPINOUS_PROCESS), x, y, tilt), 0.055, 0.1)
        plate.fill(place(oval(-4, -2, 4, 3), x, y, tilt), 0.04, 0.8)  # transverse process
    plate.bone(curve("-3,101! 9,106 19,108 23,112 20.5,117 16,112 7,108.5 -3,101!"), 0.06, 0.1)  # hyoid


# A tooth's shape has its biting edge at the origin and its roots along +y.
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
    outline = place(shape, x, y, degrees)
    plate.solid(outline, density, 1.2, edge=0.6 * density)
    plate.bone(outline[shape[:, 1] < _CROWN_MM], 0.4 * density, 0.6 * density)  # enamel
    plate.line(place(curve("0,4 0,10 0,19"), x, y, degrees), -0.3 * density, 1)  # pulp


_NAPE = "-92,200! -82,130 -80,85 -88,52 -105,22 -115,-14"
_SCALP = "-105,-53 -75,-85 -33,-100.5 9,-97.5 45,-81 68,-54 76,-31 78,-17"
_NOSE = "76,-6 80,3 88,15 96,27 100,36 97.5,43 90,47.3"
_LIPS = "subnasale 84.4,56 upper_lip 85.6,69.4 79,73! 83,76 lower_lip 81.6,86 76,92.5"
_SOFT_CHIN = "76.3,98 soft_pogonion 74.5,114 64,120 46,121 30,124 19,134 13,156 10,200!"
_PHARYNX = (
    "20,27! 8,26 -3,31 -9,42 -11,58 -13,80 -15,100 -18,122 -22,150 -27,195! "
    "-11,195! -6,150 -3,126 1,112 -3,100! 1,102 -0.5,88 0,76 1.5,64 7,52 18,43.5 20,27!"
)
_ABOVE_TONGUE = "62,60! 52,52.5 36,50 22,52 12,60 4,73! 14,62.5 25,55.5 38,53.5 51,55.5 62,60!"


def draw_soft_tissue(plate: Plate) -> None:
    profile = curve(f"{_NAPE} {_SCALP} {_NOSE} {_LIPS} {_SOFT_CHIN}")
    plate.solid(profile, 0.27, 16, edge=0.085)
    plate.fill(curve(_PHARYNX), -0.11, 0.9)
    plate.fill(curve(_ABOVE_TONGUE), -0.06, 0.7)
    plate.fill(curve("20,28 44,26 66,28 74,38 64,42 20,42"), -0.04, 1.5)  # nasal passage
    plate.fill(curve("80,44.5 85,41 93,41 88,44.5 80,44.5"), -0.04, 0.7)  # nostril
    plate.line(curve("88,34 81,35 77.5,41 80,47 85,47"), 0.025, 2, 0.8)  # wing of the nose
    plate.line(curve("82,73.4 78,73 72,74.5"), -0.04, 0.8, 0.5)
    plate.line(curve("-26,8 -34,-6 -46,-4 -52,14 -45,38 -33,52 -27,46"), 0.025, 3, 1)  # ear
    plate.fill(oval(-45, 165, 50, 28), 0.12, 7)  # shoulders
