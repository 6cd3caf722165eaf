"""The sizes that a model works at, decided by its training images and saved with it."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.imaging.geometry import Size, pixel_size
from trigpoint_ml.records import Record
from trigpoint_ml.training.example import Example

_CANVAS_SIDE = 512
# The encoder halves its input five times.
_INPUT_MULTIPLE = 32


class Plan(Record):
    canvas: Size
    input: Size
    typical_spacing_mm: float | None
    """Of the canvas. It stands in where an image states none, so that such images can still be ranked."""


def make_plan(examples: Sequence[Example], input_size: int) -> Plan:
    extents = np.array([pixel_size(each.spacing) * (each.width, each.height) for each in examples])
    shape = np.median(extents / extents.max(axis=1, keepdims=True), axis=0)
    input_ = np.maximum(np.round(shape / shape.max() * input_size / _INPUT_MULTIPLE), 2) * _INPUT_MULTIPLE
    canvas = np.round(input_ * max(1, _CANVAS_SIDE / input_.max()))

    in_mm = extents[[each.spacing is not None for each in examples]]
    return Plan(
        canvas=Size(*map(int, canvas)),
        input=Size(*map(int, input_)),
        typical_spacing_mm=float(np.median((in_mm / canvas).max(axis=1))) if len(in_mm) else None,
    )
