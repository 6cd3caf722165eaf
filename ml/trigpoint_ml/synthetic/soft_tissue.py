"""The profile, and the air inside it."""

from trigpoint_ml.synthetic.outline import curve, oval
from trigpoint_ml.synthetic.plate import Plate

_NAPE = "-92,200! -82,130 -80,85 -88,52 -105,22 -115,-14"
_SCALP = "-105,-53 -75,-85 -33,-100.5 9,-97.5 45,-81 68,-54 76,-31 78,-17"
_NOSE = "76,-6 80,3 88,15 96,27 100,36 97.5,43 90,47.3"
_LIPS = "subnasale 84.4,56 upper_lip 85.6,69.4 79,73! 83,76 lower_lip 81.6,86 76,92.5"
_CHIN = "76.3,98 soft_pogonion 74.5,114 64,120 46,121 30,124 19,134 13,156 10,200!"
_PHARYNX = (
    "20,27! 8,26 -3,31 -9,42 -11,58 -13,80 -15,100 -18,122 -22,150 -27,195! "
    "-11,195! -6,150 -3,126 1,112 -3,100! 1,102 -0.5,88 0,76 1.5,64 7,52 18,43.5 20,27!"
)
_ABOVE_TONGUE = "62,60! 52,52.5 36,50 22,52 12,60 4,73! 14,62.5 25,55.5 38,53.5 51,55.5 62,60!"


def draw_soft_tissue(plate: Plate) -> None:
    profile = curve(f"{_NAPE} {_SCALP} {_NOSE} {_LIPS} {_CHIN}")
    plate.solid(profile, 0.27, 16, edge=0.085)
    plate.fill(curve(_PHARYNX), -0.11, 0.9)
    plate.fill(curve(_ABOVE_TONGUE), -0.06, 0.7)
    plate.fill(curve("20,28 44,26 66,28 74,38 64,42 20,42"), -0.04, 1.5)  # nasal passage
    plate.fill(curve("80,44.5 85,41 93,41 88,44.5 80,44.5"), -0.04, 0.7)  # nostril
    plate.line(curve("88,34 81,35 77.5,41 80,47 85,47"), 0.025, 2, 0.8)  # wing of the nose
    plate.line(curve("82,73.4 78,73 72,74.5"), -0.04, 0.8, 0.5)
    plate.line(curve("-26,8 -34,-6 -46,-4 -52,14 -45,38 -33,52 -27,46"), 0.025, 3, 1)  # ear
    plate.fill(oval(-45, 165, 50, 28), 0.12, 7)  # shoulders
