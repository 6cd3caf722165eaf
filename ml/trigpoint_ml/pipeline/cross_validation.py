"""Each fold is predicted by a model that was trained and calibrated on the others."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.errors import raise_if_any
from trigpoint_ml.evaluation.experiment import (
    FOLDS_FILE,
    LABELS_FILE,
    PREDICTIONS_FILE,
    Experiment,
    claim_folder,
    data_checksum,
)
from trigpoint_ml.evaluation.prediction_table import PredictedFrame, write_predictions
from trigpoint_ml.evaluation.splits import hold_out_calibration
from trigpoint_ml.files.output import save
from trigpoint_ml.files.tables import read_table, write_table
from trigpoint_ml.labels.examples import Example, examples_from_files, patient_key
from trigpoint_ml.labels.formats.csv import COLUMNS, write_csv
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.labelled_images import LabelledImage, LabelledImages
from trigpoint_ml.pipeline.card import CARD_FILE
from trigpoint_ml.pipeline.model import load_model, save_model
from trigpoint_ml.pipeline.train import train
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.estimate import Estimate

# JOINED: The labelled frames of a cross-validation, each under the name that its tables give it.


@dataclass(frozen=True)
class NamedExample:
    name: str
    image: LabelledImage
    example: Example

    def predicted(self, estimates: list[Estimate]) -> PredictedFrame:
        image = self.image
        uid, patient = image.labels[0].sop_instance_uid, patient_key(image.header, image.patient)
        return PredictedFrame(
            self.name, image.frame, image.spacing, uid, patient, estimates, image.header.aspect
        )


@dataclass(frozen=True)
class CrossValidation:
    out: Path
    protocol: Protocol
    settings: TrainingSettings
    device: torch.device
    pretrained_folder: Path | None = None

    def run(self, subjects: Sequence[NamedExample], folds: Mapping[str, int], progress: Progress) -> None:
        """Takes up where an earlier run of the same experiment stopped."""
        names = [each.name for each in subjects]
        data = data_checksum(names, [folds[name] for name in names], [each.example for each in subjects])
        claim_folder(self.out, Experiment(protocol=self.protocol, settings=self.settings, data=data))
        write_table(self.out / FOLDS_FILE, ["image", "fold"], folds.items())
        _write_labels(self.out / LABELS_FILE, subjects)

        tables = {fold: self.out / f"fold-{fold}" / PREDICTIONS_FILE for fold in sorted(set(folds.values()))}
        left = [fold for fold, table in tables.items() if not table.exists()]
        for fold, part in zip(left, progress.split(*(1 for _ in left)), strict=True):
            tested = [each for each in subjects if folds[each.name] == fold]
            # The same picture may be filed under a patient of another fold.
            pictures = {each.example.checksum for each in tested}
            others = [each.example for each in subjects if each.example.checksum not in pictures]
            self._run_fold(tables[fold], others, tested, _of_fold(part, fold))
        _join(tables, self.out / PREDICTIONS_FILE)

    def _run_fold(
        self, table: Path, others: Sequence[Example], tested: Sequence[NamedExample], progress: Progress
    ) -> None:
        folder, checkpoints = table.with_name("model"), table.with_name(".checkpoints")
        training, predicting = progress.split(0.95, 0.05)
        if not (folder / CARD_FILE).exists():
            trained = train(
                *hold_out_calibration(others),
                self.protocol,
                self.settings,
                device=self.device,
                progress=training,
                pretrained_folder=self.pretrained_folder,
                checkpoints=checkpoints,
            )
            save_model(trained, folder)
        shutil.rmtree(checkpoints, ignore_errors=True)
        model = load_model(folder, self.device)
        frames = [
            each.predicted(
                model.predict(each.example.read(), each.example.spacing, aspect=each.example.aspect)
            )
            for each in predicting.over(tested, "Predicting")
        ]
        write_predictions(table, frames)


def _of_fold(progress: Progress, fold: int) -> Progress:
    return replace(
        progress,
        advance=lambda done, stage: progress.advance(done, f"Fold {fold}: {stage}"),
        warn=lambda message: progress.warn(f"Fold {fold}: {message}"),
    )


def _join(paths: Mapping[int, Path], out: Path) -> None:
    tables = {fold: read_table(path, COLUMNS) for fold, path in paths.items()}
    columns = list(dict.fromkeys(name for table in tables.values() for name in table.columns))
    rows = ([*map(row.text, columns), fold] for fold, table in tables.items() for row in table.rows)
    write_table(out, [*columns, "fold"], rows)


def load_named_examples(
    attached: LabelledImages, files: ImageFiles, names: Sequence[str], progress: Progress
) -> list[NamedExample]:
    """An unreadable image is refused, since runs that differ in their images cannot be paired."""
    subjects, problems = [], [str(error) for error in attached.unreadable.values()]
    for image in progress.over(attached.images, "Checking images"):
        examples, unreadable = examples_from_files(LabelledImages([image], {}), names, Progress())
        subjects += [NamedExample(files.names[image.path], image, example) for example in examples]
        problems += unreadable
    raise_if_any(problems)
    return subjects


def _write_labels(path: Path, subjects: Sequence[NamedExample]) -> None:
    labels = [replace(label, image=each.name) for each in subjects for label in each.image.labels]
    save(write_csv(labels), path)
