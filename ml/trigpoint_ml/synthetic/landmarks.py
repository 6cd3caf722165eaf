"""The template's landmarks, in the order of the ceph19 protocol.

The template is an adult of textbook proportions, in millimetres from sella, with x towards the face,
y down and the Frankfort plane level. Outlines pass through landmarks by name, so the two cannot part.
"""

from enum import Enum, auto
from typing import NamedTuple


class Layer(Enum):
    """Parts of the head that move against each other from one person to the next."""

    SKULL = auto()
    MANDIBLE = auto()
    SOFT_TISSUE = auto()


class Landmark(NamedTuple):
    x: float
    y: float
    layer: Layer


LANDMARKS = {
    "sella": Landmark(0, 0, Layer.SKULL),
    "nasion": Landmark(69.5, -8.5, Layer.SKULL),
    "orbitale": Landmark(55, 20, Layer.SKULL),
    "porion": Landmark(-24, 20, Layer.SKULL),
    "a_point": Landmark(68.5, 52, Layer.SKULL),
    "b_point": Landmark(63.5, 92, Layer.MANDIBLE),
    "pogonion": Landmark(65.5, 104.5, Layer.MANDIBLE),
    "menton": Landmark(58.5, 112, Layer.MANDIBLE),
    "gnathion": Landmark(63.6, 109.8, Layer.MANDIBLE),
    "gonion": Landmark(-8, 78, Layer.MANDIBLE),
    "lower_incisor": Landmark(70.5, 72.5, Layer.MANDIBLE),
    "upper_incisor": Landmark(74, 74.5, Layer.SKULL),
    "upper_lip": Landmark(87.5, 64, Layer.SOFT_TISSUE),
    "lower_lip": Landmark(84.5, 80.5, Layer.SOFT_TISSUE),
    "subnasale": Landmark(84, 50.5, Layer.SOFT_TISSUE),
    "soft_pogonion": Landmark(77.5, 104.5, Layer.SOFT_TISSUE),
    "pns": Landmark(18, 45, Layer.SKULL),
    "ans": Landmark(73.5, 45.5, Layer.SKULL),
    "articulare": Landmark(-15.5, 31.5, Layer.MANDIBLE),
}
