"""A map of how much X-ray the template absorbs. Shapes add up, so each shows through the others."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt, gaussian_filter

from trigpoint_ml.arrays import Floats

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
    """Lengths are in millimetres. A negative density is air, or a hole in bone."""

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
