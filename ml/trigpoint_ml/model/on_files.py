"""A model run on image files."""

from collections.abc import Sequence
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.imaging.reading import read_header, read_pixels
from trigpoint_ml.labels.matching import unique_names
from trigpoint_ml.labels.patients import patient_of
from trigpoint_ml.labels.predictions import PredictedFrame
from trigpoint_ml.model.model import Model
from trigpoint_ml.progress import Progress


def predict_files(
    model: Model, paths: Sequence[Path], fallback: Spacing | None, progress: Progress
) -> tuple[list[PredictedFrame], list[str]]:
    """The frames that the protocol takes, and a message for each file that could not be read."""
    named = dict(zip(unique_names(paths), paths, strict=True))
    frames, problems = [], []
    for name in progress.over(list(named), "Predicting"):
        try:
            frames += _predict_file(model, named[name], name, fallback)
        except InputError as error:
            problems.append(str(error))
    return frames, problems


def _predict_file(model: Model, path: Path, name: str, fallback: Spacing | None) -> list[PredictedFrame]:
    header, takes = read_header(path), model.card.protocol.takes
    if refusal := takes.refusal(header):
        raise InputError(f"{path}: {refusal}")
    spacing = header.spacing or fallback
    uid = (header.dicom and header.dicom.sop_instance_uid) or None
    return [
        PredictedFrame(
            name, frame, spacing, uid, patient_of(header), model.predict(read_pixels(path, frame), spacing)
        )
        for frame in takes.frames_of(header)
    ]
