"""What makes one head differ from the next: a smooth map from its image back to the template."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from trigpoint_ml.arrays import Floats
from trigpoint_ml.synthetic.landmarks import Layer
from trigpoint_ml.synthetic.outline import placed

_CENTRE_MM = (19, 21)  # the point of the template in the middle of the image
# Broad bulges shape the head, and narrow ones its features: count, width and typical size in mm.
_BULGES = ((14, 42.0, 1.9), (50, 14.0, 0.8))
# The template's y over which each layer goes from keeping its place to following the chin.
_FOLLOWS_CHIN = {Layer.MANDIBLE: (34, 74), Layer.SOFT_TISSUE: (62, 90)}


@dataclass(frozen=True)
class Anatomy:
    """Points on the film are in millimetres from its middle."""

    centre: Floats
    degrees: float
    size: Floats
    bulge_centres: Floats
    bulge_widths: Floats
    bulge_shifts: Floats
    chin_shift: Floats

    @classmethod
    def random(cls, random: np.random.Generator) -> Self:
        widths, sizes = np.array([(width, size) for count, width, size in _BULGES for _ in range(count)]).T
        return cls(
            centre=_CENTRE_MM + random.uniform(-4, 4, 2),
            degrees=random.uniform(-6, 6),
            size=random.uniform(0.91, 1.02) * random.uniform(0.97, 1.03, 2),
            bulge_centres=random.uniform((-50, -40), (100, 130), (len(widths), 2)),
            bulge_widths=widths,
            bulge_shifts=random.normal(size=(len(widths), 2)).clip(-2, 2) * sizes[:, None],
            chin_shift=np.array([random.triangular(-6, 0, 7), random.uniform(-0.5, 2)]),
        )

    def to_template(self, film: Floats, layer: Layer) -> Floats:
        points = placed(film, 0, 0, self.degrees) / self.size + self.centre
        squared_distances = cdist(points, self.bulge_centres, "sqeuclidean")
        points += np.exp(-squared_distances / (2 * self.bulge_widths**2)) @ self.bulge_shifts
        if layer in _FOLLOWS_CHIN:
            share = np.interp(points[:, 1], _FOLLOWS_CHIN[layer], (0, 1))
            points -= (share**2 * (3 - 2 * share))[:, None] * self.chin_shift
        return points

    def to_film(self, template: Floats, layer: Layer) -> Floats:
        """The map is nearly rigid, so stepping against the remaining error inverts it."""
        film = np.zeros_like(template)
        for _ in range(20):
            film -= placed((self.to_template(film, layer) - template) * self.size, 0, 0, -self.degrees)
        return film
