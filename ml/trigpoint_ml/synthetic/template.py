"""The template head, drawn once, and its projection onto one person's film."""

from functools import cache

import numpy as np
from PIL import Image

from trigpoint_ml.arrays import Floats, Pixels
from trigpoint_ml.synthetic.anatomy import Anatomy
from trigpoint_ml.synthetic.cranium import draw_cranium
from trigpoint_ml.synthetic.face import draw_mandible, draw_upper_face
from trigpoint_ml.synthetic.landmarks import LANDMARKS, Layer
from trigpoint_ml.synthetic.plate import Plate, plate_position
from trigpoint_ml.synthetic.soft_tissue import draw_soft_tissue
from trigpoint_ml.synthetic.spine import draw_spine
from trigpoint_ml.synthetic.teeth import draw_lower_teeth, draw_upper_teeth

COLUMNS, ROWS = 640, 800
_MIDDLE = np.array([COLUMNS, ROWS]) / 2
_CELL = 20  # pixels over which the map from film to template is taken as bilinear
_PARTS = {
    Layer.SKULL: (draw_cranium, draw_upper_face, draw_upper_teeth, draw_spine),
    Layer.MANDIBLE: (draw_mandible, draw_lower_teeth),
    Layer.SOFT_TISSUE: (draw_soft_tissue,),
}


def project_layer(anatomy: Anatomy, layer: Layer, pixel_mm: float) -> Pixels:
    """The layer's density at each pixel of the film."""
    corners = np.stack(np.meshgrid(range(0, COLUMNS + 1, _CELL), range(0, ROWS + 1, _CELL)), axis=-1)
    film = (corners.reshape(-1, 2) - _MIDDLE) * pixel_mm
    sources = plate_position(anatomy.to_template(film, layer)).reshape(corners.shape)
    boxes = np.dstack([corners[:-1, :-1], corners[1:, 1:]]).reshape(-1, 4)
    quads = np.dstack([sources[:-1, :-1], sources[1:, :-1], sources[1:, 1:], sources[:-1, 1:]]).reshape(-1, 8)
    mesh = list(zip(boxes.tolist(), quads.tolist(), strict=True))
    projected = _drawn(layer).transform(
        (COLUMNS, ROWS), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR
    )
    return np.asarray(projected)


def project_landmarks(anatomy: Anatomy, pixel_mm: float) -> Floats:
    """In pixels from the centre of the first, which is half a pixel in from the film's corner."""
    template = np.array([(landmark.x, landmark.y) for landmark in LANDMARKS.values()], np.float64)
    film = np.empty_like(template)
    for layer in Layer:
        members = [landmark.layer is layer for landmark in LANDMARKS.values()]
        film[members] = anatomy.to_film(template[members], layer)
    return np.asarray(film / pixel_mm + _MIDDLE - 0.5)


@cache
def _drawn(layer: Layer) -> Image.Image:
    plate = Plate()
    for draw in _PARTS[layer]:
        draw(plate)
    return Image.fromarray(plate.density)
