"""A protocol's measurements from the points of one case."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.protocols import operations
from trigpoint_ml.protocols.protocol import Facing, Protocol

Class = Literal["below", "normal", "above"]
Points = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Measured:
    name: str
    value: float
    unit: operations.Unit | Literal["px"]
    class_: Class | None


def measure(protocol: Protocol, points: Points, spacing: Spacing | None) -> list[Measured]:
    """Leaves out what has no value: a landmark is missing, or an angle's line has no length.

    With no spacing, pixels are taken to be square, and distances are in pixels and have no class.
    """
    geometry = Geometry.of(protocol, points, spacing)
    results = []
    for measurement in protocol.measurements:
        value, unit = geometry.value(measurement.value), operations.unit_of(measurement.value)
        if math.isnan(value):
            continue
        if unit == "mm" and spacing is None:
            results.append(Measured(measurement.name, value, "px", None))
        else:
            results.append(Measured(measurement.name, value, unit, _classify(value, measurement.normal)))
    return results


@dataclass(frozen=True)
class Geometry:
    """Points as x + iy. NaN stands for "no value" and passes through every operation."""

    points: Mapping[str, complex]
    forward: float

    @classmethod
    def of(cls, protocol: Protocol, points: Points, spacing: Spacing | None) -> Self:
        scale_x, scale_y = (spacing.x, spacing.y) if spacing else (1.0, 1.0)
        placed = {name: (x, y) for name, (x, y) in points.items() if math.isfinite(x) and math.isfinite(y)}
        scaled = {name: complex(x * scale_x, y * scale_y) for name, (x, y) in placed.items()}
        return cls(scaled, forward(protocol.facing, placed))

    def value(self, operation: operations.Operation) -> float:
        match operation:
            case operations.Distance(distance=line):
                return abs(self._vector(line))
            case operations.SignedDistance(signed_distance=line):
                vector = self._vector(line)
                ahead = vector.real * self.forward
                return math.nan if math.isnan(ahead) else abs(vector) * (-1 if ahead < 0 else 1)
            case operations.Angle(angle=lines):
                return abs(self._turn(*lines))
            case operations.SignedAngle(signed_angle=lines):
                turn = self._turn(*lines) * self.forward
                return 180.0 if turn == -180 else turn  # a half turn has no direction to mirror
            case operations.Sum(sum=terms):
                return sum(map(self.value, terms))
            case operations.Difference(difference=(first, second)):
                return self.value(first) - self.value(second)
        numerator, denominator = map(self.value, operation.operands)
        return numerator / denominator if denominator else math.nan

    def _vector(self, line: operations.Line) -> complex:
        start, end = (self.points.get(name, complex(math.nan, math.nan)) for name in line)
        return end - start

    def _turn(self, first: operations.Line, second: operations.Line) -> float:
        product = self._vector(first).conjugate() * self._vector(second)  # dot product + i cross product
        return math.degrees(math.atan2(product.imag, product.real)) if product else math.nan


def forward(facing: Facing | None, points: Points) -> float:
    """1 where the patient faces right, -1 where left, and NaN where the points do not tell."""
    if facing is None:
        return math.nan
    back, front = (
        [points[name][0] for name in side if name in points] for side in (facing.back, facing.front)
    )
    return math.copysign(1, fmean(front) - fmean(back)) if back and front else math.nan


def _classify(value: float, normal: tuple[float, float] | None) -> Class | None:
    if normal is None:
        return None
    value = round(value, 9)  # 20 pixels of 0.1 mm lie on a bound of 2 mm, not a rounding error beside it
    return "below" if value < normal[0] else "above" if value > normal[1] else "normal"
