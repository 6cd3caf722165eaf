"""Smooth curves through points of the template."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from trigpoint_ml.arrays import Floats
from trigpoint_ml.synthetic.landmarks import LANDMARKS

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


def placed(points: Floats, x: float, y: float, degrees: float = 0, scale: float = 1) -> Floats:
    """Scaled and turned clockwise about their origin, which then moves to (x, y)."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(scale * points @ np.array([[cos, sin], [-sin, cos]]) + (x, y))


def _point(word: str) -> tuple[float, float]:
    if word in LANDMARKS:
        return LANDMARKS[word].x, LANDMARKS[word].y
    x, y = word.split(",")
    return float(x), float(y)
