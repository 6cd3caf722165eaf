"""The template head: its landmarks, and the plate on which its bones are drawn.

The template is an adult of textbook proportions, in millimetres from sella, with x towards the face,
y down and the Frankfort plane level. Outlines pass through landmarks by name, so the two always agree.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import distance_transform_edt, gaussian_filter

from trigpoint_ml.types import Floats


class Layer(Enum):
    """Parts of the head that move against each other from one person to the next."""

    SKULL = auto()
    MANDIBLE = auto()
    SOFT_TISSUE = auto()


class TemplateLandmark(NamedTuple):
    x: float
    y: float
    layer: Layer


# In the order of the ceph19 protocol.
LANDMARKS = {
    "sella": TemplateLandmark(0, 0, Layer.SKULL),
    "nasion": TemplateLandmark(69.5, -8.5, Layer.SKULL),
    "orbitale": TemplateLandmark(55, 20, Layer.SKULL),
    "porion": TemplateLandmark(-24, 20, Layer.SKULL),
    "a_point": TemplateLandmark(68.5, 52, Layer.SKULL),
    "b_point": TemplateLandmark(63.5, 92, Layer.MANDIBLE),
    "pogonion": TemplateLandmark(65.5, 104.5, Layer.MANDIBLE),
    "menton": TemplateLandmark(58.5, 112, Layer.MANDIBLE),
    "gnathion": TemplateLandmark(63.6, 109.8, Layer.MANDIBLE),
    "gonion": TemplateLandmark(-8, 78, Layer.MANDIBLE),
    "lower_incisor": TemplateLandmark(70.5, 72.5, Layer.MANDIBLE),
    "upper_incisor": TemplateLandmark(74, 74.5, Layer.SKULL),
    "upper_lip": TemplateLandmark(87.5, 64, Layer.SOFT_TISSUE),
    "lower_lip": TemplateLandmark(84.5, 80.5, Layer.SOFT_TISSUE),
    "subnasale": TemplateLandmark(84, 50.5, Layer.SOFT_TISSUE),
    "soft_pogonion": TemplateLandmark(77.5, 104.5, Layer.SOFT_TISSUE),
    "pns": TemplateLandmark(18, 45, Layer.SKULL),
    "ans": TemplateLandmark(73.5, 45.5, Layer.SKULL),
    "articulare": TemplateLandmark(-15.5, 31.5, Layer.MANDIBLE),
}


_STEP_MM = 0.4


def curve(path: str) -> Floats:
    """A spline through `path`, as in "0,5 nasion 8,2! 9,9": `x,y` or a landmark, with `!` on a corner."""
    words = path.split()
    knots = np.array([_point(word.removesuffix("!")) for word in words])
    along = np.concatenate([[0], np.linalg.norm(np.diff(knots, axis=0), axis=1).cumsum()])
    tangents = np.gradient(knots, along, axis=0)
    tangents[[word.endswith("!") for word in words]] = 0
    samples = np.union1d(along, np.arange(0, along[-1], _STEP_MM))
    return np.asarray(CubicHermiteSpline(along, knots, tangents)(samples))


def oval(x: float, y: float, half_width: float, half_height: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 90)
    return np.column_stack([x + half_width * np.cos(angles), y + half_height * np.sin(angles)])


def place(points: Floats, x: float, y: float, degrees: float = 0, scale: float = 1) -> Floats:
    """Scaled and turned clockwise about their origin, which then moves to (x, y)."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(scale * points @ np.array([[cos, sin], [-sin, cos]]) + (x, y))


def _point(word: str) -> tuple[float, float]:
    if word in LANDMARKS:
        return LANDMARKS[word].x, LANDMARKS[word].y
    x, y = word.split(",")
    return float(x), float(y)


_Patch = NDArray[np.float32]
_Window = tuple[slice, slice]

_CORNER_MM = np.array([-130.0, -135.0])
_PIXEL_MM = 0.3
_ROWS, _COLUMNS = 1080, 920
_OVERSAMPLING = 3


def plate_position(points: Floats) -> Floats:
    """From template millimetres to plate pixels, counted from the plate's corner as Pillow does."""
    return np.asarray((points - _CORNER_MM) / _PIXEL_MM)


class Plate:
    """A map of how much X-ray the template absorbs. Shapes add up, so each shows through the others.

    Lengths are in millimetres. A negative density is air, or a hole in bone.
    """

    def __init__(self) -> None:
        self.density = np.zeros((_ROWS, _COLUMNS), np.float32)

    def fill(self, outline: Floats, density: float, blur: float = 0.3) -> None:
        window, cover = _cover(outline, blur)
        self._add(window, density * cover, blur)

    def solid(self, outline: Floats, density: float, depth: float, edge: float = 0) -> None:
        """A rounded body, which thickens from `edge` at its outline to `density` over about `depth`."""
        window, cover = _cover(outline, 0.25)
        thinness = np.exp(-distance_transform_edt(cover > 0.5) * _PIXEL_MM / depth)
        self._add(window, cover * (density + (edge - density) * thinness), 0.25)

    def bone(self, outline: Floats, marrow: float, cortex: float, thickness: float = 1) -> None:
        """Brightest along its outline, where the beam runs through the cortex edge-on."""
        self.solid(outline, marrow, thickness, edge=marrow + cortex)

    def line(self, path: Floats, density: float, width: float = 0.9, blur: float = 0.3) -> None:
        """A sheet of bone seen edge-on. An open one fades at its ends, where it turns out of the beam."""
        along = np.linspace(0, 1, len(path))
        closed = np.allclose(path[0], path[-1])
        fade = np.ones_like(along) if closed else np.minimum(6 * np.minimum(along, 1 - along), 1)
        window, canvas, points = _canvas(path, blur + width / 3)
        pen, radius = ImageDraw.Draw(canvas), width / 2 / _PIXEL_MM * _OVERSAMPLING
        for start, end, strength in zip(points, points[1:], fade, strict=False):
            pen.line([start, end], int(255 * strength), round(2 * radius))
            pen.circle(start, radius, int(255 * strength))
        self._add(window, density * _reduced(canvas), blur)

    def _add(self, window: _Window, patch: _Patch, blur: float) -> None:
        self.density[window] += gaussian_filter(patch, blur / _PIXEL_MM, truncate=3)


def _cover(outline: Floats, blur: float) -> tuple[_Window, _Patch]:
    window, canvas, points = _canvas(outline, blur)
    ImageDraw.Draw(canvas).polygon(points, 255)
    return window, _reduced(canvas)


def _canvas(shape: Floats, blur: float) -> tuple[_Window, Image.Image, list[tuple[float, float]]]:
    """An oversampled canvas just large enough for a shape and its blur, and the shape's points on it."""
    points, margin = plate_position(shape), 3 * blur / _PIXEL_MM + 2
    left, top = np.maximum(points.min(axis=0) - margin, 0).astype(int)
    right, bottom = np.minimum(points.max(axis=0) + margin, (_COLUMNS, _ROWS)).astype(int)
    canvas = Image.new("L", ((right - left) * _OVERSAMPLING, (bottom - top) * _OVERSAMPLING))
    on_canvas = (points - (left, top)) * _OVERSAMPLING
    return (slice(top, bottom), slice(left, right)), canvas, [(x, y) for x, y in on_canvas.tolist()]


def _reduced(canvas: Image.Image) -> _Patch:
    return np.asarray(canvas.reduce(_OVERSAMPLING), np.float32) / np.float32(255)
