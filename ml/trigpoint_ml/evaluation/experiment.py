"""The folder of a cross-validation, and the record that lets only the same one resume in it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.errors import InputError
from trigpoint_ml.files.json import parse_json
from trigpoint_ml.files.output import save
from trigpoint_ml.files.text import read_text
from trigpoint_ml.files.yaml import validate
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.types import Record

EXPERIMENT_FILE = "experiment.json"
FOLDS_FILE = "folds.csv"
LABELS_FILE = "labels.csv"
PREDICTIONS_FILE = "predictions.csv"

_MAX_MB = 5


class Experiment(Record):
    protocol: Protocol
    settings: TrainingSettings
    data: str
    """A checksum of the images with their names, patients, spacings, labels and folds."""


def data_checksum(names: Sequence[str], folds: Sequence[int], examples: Sequence[Example]) -> str:
    checksum = hashlib.sha256()
    for name, fold, each in zip(names, folds, examples, strict=True):
        points = [array.tolist() for array in (each.points, each.by_rater) if array is not None]
        checksum.update(repr((name, fold, each.checksum, each.patient, each.spacing, points)).encode())
    return checksum.hexdigest()


def read_experiment(folder: Path) -> Experiment:
    path = folder / EXPERIMENT_FILE
    return validate(parse_json(read_text(path, _MAX_MB), str(path)), Experiment, str(path))


def claim_folder(folder: Path, experiment: Experiment) -> None:
    """Refuse a folder that holds another experiment, since its finished folds cost hours."""
    if (folder / EXPERIMENT_FILE).exists():
        earlier = read_experiment(folder)
        if changed := [name for name, value in experiment if getattr(earlier, name) != value]:
            raise InputError(
                f"{folder}: holds a run that differs in its {' and '.join(changed)}; name a new folder"
            )
    elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder}: holds something else; name a new or empty folder")
    else:
        save(experiment.model_dump_json(indent=1), folder / EXPERIMENT_FILE)
