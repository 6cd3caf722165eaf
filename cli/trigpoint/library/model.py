"""Loading a model and predicting with it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from trigpoint_ml.engine.devices import choose_device
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.reader import read_header, read_pixels
from trigpoint_ml.imaging.spacing import spacing_of
from trigpoint_ml.pipeline import model
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.types import Pixels
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_ml.uncertainty.flags import FlagPolicy, FlagRule


@dataclass(frozen=True, kw_only=True)
class Landmark:
    """In pixels: x is the column, y the row, and (0, 0) the centre of the first pixel."""

    x: float
    y: float
    uncertainty: float | None
    bin: int | None
    flagged: bool
    reason: str | None
    doubt: str | None
    region: tuple[tuple[float, float], tuple[float, float]] | None
    """The 90% region holds the offsets d from the point with d' inverse(region) d <= 1."""


class Model:
    """Made by `load_model`."""

    def __init__(self, trained: TrainedModel) -> None:
        self._trained = trained

    @property
    def landmarks(self) -> tuple[str, ...]:
        return self._trained.card.protocol.names

    def predict(
        self,
        image: str | PathLike[str] | ArrayLike,
        *,
        spacing: float | tuple[float, float] | None = None,
        frame: int = 1,
        flag_policy: FlagRule | None = None,
        budget: float | None = None,
        doubtful_classes: bool = True,
    ) -> dict[str, Landmark]:
        """For a file or a grey array of rows by columns. `spacing` serves an image that states none.

        The last three choose the flags, as the options of `trigpoint predict` do.
        """
        given = _spacing(spacing)
        policy = FlagPolicy.from_options(flag_policy, budget, doubtful_classes, "the flag policy")
        if isinstance(image, str | PathLike):
            header = read_header(path := Path(image))
            if reason := self._trained.card.protocol.takes.rejection_reason(header):
                raise InputError(f"{path}: {reason}")
            pixels = read_pixels(path, frame)
            estimates = self._trained.predict(pixels, spacing_of(header, given), policy, aspect=header.aspect)
        elif frame != 1:
            raise InputError(f"an array has no frame {frame}; pass that frame alone")
        else:
            estimates = self._trained.predict(_pixels(image), given, policy)
        return {each.name: _landmark(each) for each in estimates}


def load_model(folder: str | PathLike[str], *, device: str = "auto") -> Model:
    """Opens a model folder on `auto`, `cpu`, `cuda` or `cuda:N`."""
    return Model(model.load_model(Path(folder), choose_device(device)))


def _spacing(millimetres: float | tuple[float, float] | None) -> Spacing | None:
    if millimetres is None:
        return None
    if np.shape(millimetres) not in ((), (2,)):
        raise InputError(f"the spacing is {millimetres}; it must be one number, or one for x and one for y")
    x, y = map(float, np.broadcast_to(millimetres, 2))
    if not (0 < x < np.inf and 0 < y < np.inf):
        raise InputError(f"the spacing is {x:g} by {y:g} mm; both must be numbers above 0")
    return Spacing(x, y, "given by the caller")


def _pixels(image: ArrayLike) -> Pixels:
    levels = np.asarray(image)
    if levels.ndim != 2 or not levels.size or levels.dtype.kind not in "iuf":
        raise InputError(
            f"the array is {levels.dtype} of shape {levels.shape}, not numbers in rows by columns"
        )
    if not np.isfinite(levels).all():
        raise InputError("the array holds NaN or infinity")
    above_black = levels.astype(float) - levels.min()
    return np.asarray(above_black / (above_black.max() or 1), np.float32)


def _landmark(estimate: Estimate) -> Landmark:
    region = None
    if (own := estimate.region) and own.scale is not None:
        xx, xy, yy = (own.scale * each for each in (own.cov_xx, own.cov_xy, own.cov_yy))
        region = ((xx, xy), (xy, yy))
    return Landmark(
        x=estimate.x,
        y=estimate.y,
        uncertainty=estimate.uncertainty,
        bin=estimate.bin,
        flagged=estimate.flagged,
        reason=estimate.reason and estimate.reason.value,
        doubt=estimate.doubt and estimate.doubt.value,
        region=region,
    )
