"""The bones of the face."""

from trigpoint_ml.synthetic.outline import curve, oval
from trigpoint_ml.synthetic.plate import Plate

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
