"""Synthetic lateral head radiographs whose landmarks are known exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.synthetic.anatomy import Anatomy
from trigpoint_ml.synthetic.film import exposed, obstructed, textured
from trigpoint_ml.synthetic.landmarks import Layer
from trigpoint_ml.synthetic.template import project_landmarks, project_layer

_PIXEL_MM = 0.3
_SHARE_OBSTRUCTED = 0.25


@dataclass(frozen=True)
class Drawing:
    pixels: NDArray[np.uint8]
    spacing: Spacing
    points: Floats
    """Nineteen rows of x and y, in pixels and in the order of the ceph19 protocol."""
    occluded: tuple[int, ...]
    """The rows of `points` that metal or a smear hides."""


def draw_head(seed: int) -> Drawing:
    """A head that faces right. The same seed gives the same head."""
    random = np.random.default_rng(seed)
    anatomy = Anatomy.random(random)
    points = project_landmarks(anatomy, _PIXEL_MM)
    layers = {layer: project_layer(anatomy, layer, _PIXEL_MM) for layer in Layer}
    density = textured(layers[Layer.SKULL] + layers[Layer.MANDIBLE], random) + layers[Layer.SOFT_TISSUE]
    occluded: tuple[int, ...] = ()
    if random.random() < _SHARE_OBSTRUCTED:
        density, occluded = obstructed(density, points, random)
    return Drawing(exposed(density, random), Spacing(_PIXEL_MM, _PIXEL_MM, "PixelSpacing"), points, occluded)
