"""Resolutions, crop size, augmentation and steps: decided by the images, and saved with the model."""

import math
from collections.abc import Sequence

import numpy as np
import scipy
from numpy.ma import masked_invalid

from trigpoint_ml.config.settings import AugmentationSettings, TrainingSettings
from trigpoint_ml.geometry import Size, pixel_size
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.protocols.measurements import facing_sign
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.types import Floats, Record

# The encoder halves its input five times, and the fine network's four times.
_INPUT_MULTIPLE, _CROP_MULTIPLE = 32, 16
_PIXELS_A_TOLERANCE = 20 / 3
_UNMEASURED_CANVAS_SIDE, _LARGEST_CANVAS_SIDE = 768, 1024
_MOST_ENLARGEMENT = 2.5
_CROPS_ACROSS = 7
_DEVIATIONS_COVERED = 2.5
# Beyond this the ResNets learn the labels' noise, and held-out error rises. The others need far longer.
_STEPS_AN_IMAGE, _FEWEST_STEPS = 5, 300


class Augmentation(Record):
    """The largest change of each kind. Angles are in radians; scale, gamma and contrast are logarithms."""

    rotation: float = 0
    scale: float = 0
    shift: float = 0
    shear: float = 0
    bend: float = 0
    gamma: float = 0
    contrast: float = 0
    noise: float = 0
    share: float = 1
    """Of the samples that are changed at all."""

    def with_changes(self, changes: AugmentationSettings) -> "Augmentation":
        given = changes.model_dump(exclude_none=True)
        if "rotation_degrees" in given:
            given["rotation"] = math.radians(given.pop("rotation_degrees"))
        return self.model_copy(update=given)


class TrainingPlan(Record):
    canvas: Size
    """What crops are cut from."""
    input: Size
    """What the coarse ensemble sees."""
    crop: int
    augmentation: Augmentation
    localiser_steps: int
    fine_steps: int
    tolerance: float
    """The protocol's, in the pixels of a typical canvas. It gives images with no spacing a scale."""


def make_plan(examples: Sequence[Example], protocol: Protocol, settings: TrainingSettings) -> TrainingPlan:
    extents = np.array(
        [pixel_size(each.spacing, each.aspect) * (each.width, each.height) for each in examples]
    )
    in_mm = extents[[each.spacing is not None for each in examples]]
    shape = np.median(extents / extents.max(axis=1, keepdims=True), axis=0)
    input_ = _rounded(shape / shape.max() * settings.localiser.input_size, _INPUT_MULTIPLE, 2)

    wanted: float = _UNMEASURED_CANVAS_SIDE
    if len(in_mm):
        wanted = np.median(in_mm.max(axis=1)) / protocol.tolerance_mm * _PIXELS_A_TOLERANCE
    # Enlarging adds no detail, but lets heatmap cells of four pixels resolve the detail that there is.
    stored = 2 * np.median([max(each.width, each.height) for each in examples])
    side = min(wanted, stored, _MOST_ENLARGEMENT * input_.max(), _LARGEST_CANVAS_SIDE)
    canvas = np.round(input_ * max(1, side / input_.max()))
    crop = _rounded(canvas.max() / _CROPS_ACROSS, _CROP_MULTIPLE, 2)

    enough = max(_FEWEST_STEPS, _STEPS_AN_IMAGE * len(examples))
    steps = settings.localiser.steps
    spacing = float(np.median((in_mm / canvas).max(axis=1))) if len(in_mm) else None
    return TrainingPlan(
        canvas=Size(*map(int, canvas)),
        input=Size(*map(int, input_)),
        crop=int(crop),
        augmentation=_augmentation(examples, protocol).with_changes(settings.augmentation),
        localiser_steps=min(steps, enough) if settings.localiser.name == "resnet" else steps,
        fine_steps=min(settings.fine.steps, enough),
        tolerance=protocol.tolerance_mm / spacing if spacing else _PIXELS_A_TOLERANCE,
    )


def _augmentation(examples: Sequence[Example], protocol: Protocol) -> Augmentation:
    """Wide enough to turn any pose among the images into any other."""
    rotation, scale, shift = _DEVIATIONS_COVERED * _pose_spread(examples, protocol)
    return Augmentation(
        rotation=np.clip(rotation, 0.2, np.pi),
        scale=np.clip(scale, 0.12, 0.5),
        shift=np.clip(shift, 0.05, 0.1),
        shear=0.05,
        bend=0.06,
        gamma=0.4,
        contrast=0.2,
        noise=0.01,
    )


def _rounded(sides: Floats, multiple: int, fewest: int) -> Floats:
    return np.asarray(np.maximum(np.round(sides / multiple), fewest) * multiple)


# JOINED: How much the anatomy's pose varies between images, as their labels tell.


def facing_of_points(points: Floats, protocol: Protocol) -> float:
    """1 for right, -1 for left, and NaN where the protocol or the points do not tell."""
    placed = {name: (x, y) for name, (x, y) in zip(protocol.names, points, strict=True) if np.isfinite(x)}
    return facing_sign(protocol.facing, placed)


def _pose_spread(examples: Sequence[Example], protocol: Protocol) -> Floats:
    """Robust standard deviations of the angle, the logarithm of the size, and the place in the image."""
    shapes = masked_invalid([_shape(example, protocol) for example in examples])
    shapes = shapes[shapes.count(axis=1) >= 2]
    if not len(shapes):
        return np.zeros(3)
    typical = np.ma.array(np.broadcast_to(shapes.mean(axis=0), shapes.shape), mask=shapes.mask)
    own, usual = (each - each.mean(axis=1, keepdims=True) for each in (shapes, typical))
    # As complex numbers, the best turn and scaling from one shape to another is a single ratio.
    turns = ((own * usual.conj()).sum(axis=1) / (abs(usual) ** 2).sum(axis=1)).filled(1)
    logarithms = np.log(np.where(turns == 0, 1, turns))
    shifts = (shapes - typical).mean(axis=1).filled(0)
    angle, size, x, y = scipy.stats.median_abs_deviation(
        [logarithms.imag, logarithms.real, shifts.real, shifts.imag], axis=1, scale="normal"
    )
    return np.array([angle, size, max(x, y)])


def _shape(example: Example, protocol: Protocol) -> np.typing.NDArray[np.complex128]:
    """x + iy from the image's middle, facing right, with the longer side as the unit."""
    size, sides = pixel_size(example.spacing, example.aspect), np.array([example.width, example.height])
    x, y = ((example.points - (sides - 1) / 2) * size / (sides * size).max()).T
    return np.asarray(x * (facing_of_points(example.points, protocol) if protocol.facing else 1) + 1j * y)
