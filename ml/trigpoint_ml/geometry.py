"""The one place where points change frame.

In every frame x is the column, y the row, and (0, 0) the centre of the first pixel. The frames are the
*image* as stored, the *canvas* that a model works on, a network's *input*, its *heatmap*, and a *crop*.
"""

import math
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Literal, NamedTuple, Self

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.types import Floats


class Size(NamedTuple):
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Transform:
    """p -> scale * p + offset, for each axis."""

    scale: Floats
    offset: Floats

    @classmethod
    def resizing(cls, source: Size, target: Size) -> Self:
        """Resizing keeps the outer edges in place, and those lie half a pixel outside the first centre."""
        scale = np.divide(target, source)
        return cls(scale, (scale - 1) / 2)

    @classmethod
    def shifting(cls, offset: Floats) -> Self:
        return cls(np.ones(2), offset)

    @classmethod
    def mirroring(cls, width: int) -> Self:
        return cls(np.array([-1.0, 1.0]), np.array([width - 1.0, 0.0]))

    def then(self, other: "Transform") -> "Transform":
        return Transform(other.scale * self.scale, other.points(self.offset))

    def inverse(self) -> "Transform":
        return Transform(1 / self.scale, -self.offset / self.scale)

    def points(self, points: Floats) -> Floats:
        return points * self.scale + self.offset

    def covariances(self, covariances: Floats) -> Floats:
        return covariances * np.outer(self.scale, self.scale)


TO_DICOM = Transform.shifting(np.array([0.5, 0.5]))
"""Structured reports and presentation states put (0, 0) at the first pixel's outer corner."""


SpacingBasis = Literal["detector", "ruler"]
"""What a file of labels says of its spacing, beside the numbers."""


class SpacingOrigin(IntEnum):
    """Who says what the spacing is, from the least trusted up."""

    GIVEN = auto()
    LABELS = auto()
    FILE = auto()
    RULER_IN_LABELS = auto()
    RULER = auto()


@dataclass(frozen=True)
class Spacing:
    """Millimetres between pixel centres along a row (x) and down a column (y), and who says so."""

    x: float
    y: float
    source: str

    @classmethod
    def from_ruler(cls, x: float, y: float, by: str) -> Self:
        return cls(x, y, f"{_RULER} by {by}")

    @classmethod
    def from_labels(cls, x: float, y: float, basis: SpacingBasis | None = None) -> Self:
        spacing = cls(x, y, f"{_RULER}, {_IN_LABELS}" if basis == "ruler" else f"{_GIVEN} {_IN_LABELS}")
        return spacing.at_detector() if basis == "detector" else spacing

    def at_detector(self) -> Self:
        return replace(self, source=self.source + _AT_DETECTOR)

    @property
    def origin(self) -> SpacingOrigin:
        if self.source.startswith(_RULER):
            return (
                SpacingOrigin.RULER
                if self.source.startswith(f"{_RULER} by")
                else SpacingOrigin.RULER_IN_LABELS
            )
        if self.source.startswith(_GIVEN):
            return SpacingOrigin.LABELS if _IN_LABELS in self.source else SpacingOrigin.GIVEN
        return SpacingOrigin.FILE

    @property
    def basis(self) -> SpacingBasis | None:
        if self.origin >= SpacingOrigin.RULER_IN_LABELS:
            return "ruler"
        return "detector" if self.source.endswith(_AT_DETECTOR) else None

    @property
    def is_magnified(self) -> bool:
        """Whether lengths are those of the shadow on the detector, which is larger than the patient."""
        return self.basis == "detector"

    def agrees_with(self, other: "Spacing | None") -> bool:
        """Whether both give the same lengths and classes, as far as files keep digits."""
        return (
            other is not None
            and self.is_magnified == other.is_magnified
            and math.isclose(self.x, other.x, rel_tol=1e-4)
            and math.isclose(self.y, other.y, rel_tol=1e-4)
        )


def pixel_size(spacing: Spacing | None, aspect: float = 1) -> Floats:
    """Millimetres a pixel along (x, y). Where unknown, lengths are in a pixel's widths."""
    return np.array([spacing.x, spacing.y] if spacing else [1, aspect], float)


def distances(first: Floats, second: Floats, spacing: Spacing | None, aspect: float = 1) -> Floats:
    """In mm, or in a pixel's widths where the spacing is unknown."""
    return np.asarray(np.linalg.norm((first - second) * pixel_size(spacing, aspect), axis=-1))


# Stored spacings have only their source to tell what they are, so these words must never change.
_RULER, _GIVEN, _IN_LABELS, _AT_DETECTOR = (
    "measured on a ruler",
    "given",
    "in the labels",
    ", at the detector",
)


def given_spacing(millimetres: float | None) -> Spacing | None:
    """The operator's `--spacing`, which serves images that state none."""
    if millimetres is None:
        return None
    if not 0 < millimetres < math.inf:
        raise InputError(f"the spacing is {millimetres:g} mm; it must be a number above 0")
    return Spacing(millimetres, millimetres, "given by the operator")


Point = tuple[float, float]
