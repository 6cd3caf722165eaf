"""The cervical spine and the hyoid bone."""

from trigpoint_ml.synthetic.outline import curve, oval, placed
from trigpoint_ml.synthetic.plate import Plate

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
        plate.bone(placed(curve(_BODY), x, y, tilt), 0.11, 0.17)
        plate.bone(placed(curve(_FACETS), x, y, tilt), 0.09, 0.11)
        plate.bone(placed(curve(_SPINOUS_PROCESS), x, y, tilt), 0.055, 0.1)
        plate.fill(placed(oval(-4, -2, 4, 3), x, y, tilt), 0.04, 0.8)  # transverse process
    plate.bone(curve("-3,101! 9,106 19,108 23,112 20.5,117 16,112 7,108.5 -3,101!"), 0.06, 0.1)  # hyoid
