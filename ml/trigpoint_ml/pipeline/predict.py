"""Prediction of image files, in batches."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.prediction_table import PredictedFrame
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.canvas import Canvas, fit_to_canvas
from trigpoint_ml.imaging.reader import read_header, read_pixels
from trigpoint_ml.imaging.spacing import spacing_of
from trigpoint_ml.labels.examples import patient_key
from trigpoint_ml.labels.image_files import unique_names
from trigpoint_ml.pipeline.card import ModelCard
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.measurements import check_scale, warn_of_scales
from trigpoint_ml.uncertainty.estimate import FlagReason
from trigpoint_ml.uncertainty.flags import FlagPolicy
from trigpoint_ml.uncertainty.intervals import points_of

# One image's crops already fill a processor.
_BATCH_SIZES = {"cpu": 1, "cuda": 16}

_Pending = tuple[PredictedFrame, Canvas]


def predict_files(
    model: TrainedModel,
    paths: Sequence[Path],
    fallback: Spacing | None,
    policy: FlagPolicy,
    progress: Progress,
) -> tuple[list[PredictedFrame], list[str]]:
    """Return the frames that the protocol takes, and a message for each file that could not be read."""
    named = dict(zip(unique_names(paths), paths, strict=True))
    frames, problems, scales = [], [], {}

    def readable() -> Iterator[_Pending]:
        for name in progress.over(list(named), "Predicting"):
            try:
                yield from _read_frames(model.card, named[name], name, fallback)
            except InputError as error:
                problems.append(str(error))

    pending = readable()
    while batch := list(islice(pending, _BATCH_SIZES[model.networks.device.type])):
        predicted = model.predict_batch([canvas for _, canvas in batch], policy)
        for (frame, canvas), estimates in zip(batch, predicted, strict=True):
            frame.estimates.extend(estimates)
            frames.append(frame)
            points = points_of(each for each in estimates if each.reason is not FlagReason.UNFAMILIAR)
            scales[frame.image] = check_scale(model.card.protocol, points, frame.spacing, canvas.image_size)
    warn_of_scales(scales, progress.warn)
    return frames, problems


def _read_frames(card: ModelCard, path: Path, name: str, fallback: Spacing | None) -> Iterator[_Pending]:
    header, takes = read_header(path), card.protocol.takes
    if reason := takes.rejection_reason(header):
        raise InputError(f"{path}: {reason}")
    spacing = spacing_of(header, fallback)
    uid = (header.dicom and header.dicom.sop_instance_uid) or None
    for frame in takes.select_frames(header):
        canvas = fit_to_canvas(read_pixels(path, frame), spacing, card.plan.canvas, header.aspect)
        yield PredictedFrame(name, frame, spacing, uid, patient_key(header), aspect=header.aspect), canvas
