"""The benchmark: the ISBI 2015 cephalograms with the junior doctor's labels, and one fold held out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_ml.evaluation.outcomes import Outcome, OutcomeTable, score_estimates
from trigpoint_ml.files.tables import read_table, write_table
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.imaging.folders import find_images
from trigpoint_ml.labels.examples import Example, examples_from_files
from trigpoint_ml.labels.formats.csv import COLUMNS
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.labelled_images import match_to_images
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.estimate import Estimate

SPACING_MM = 0.1
_GROSS_MM = 4


@dataclass(frozen=True)
class Benchmark:
    images: Path
    training_labels: Path
    test_labels: Path
    test_images: list[Path]


def prepare_benchmark(fold: int, out: Path) -> Benchmark:
    root = os.environ.get("TRIGPOINT_TEST_DATA")
    if not root:
        raise SystemExit("Set TRIGPOINT_TEST_DATA to the folder that holds isbi2015/; see docs/results.md.")
    data = Path(root).resolve() / "isbi2015"
    folds = read_table(data / "folds.csv", ["image", "fold"]).rows
    held_out = {row.text("image") for row in folds if row.number("fold") == fold}
    labels = read_table(data / "junior.csv", COLUMNS)

    benchmark = Benchmark(
        images=data / "images",
        training_labels=out / "training.csv",
        test_labels=out / "test.csv",
        test_images=[data / "images" / name for name in sorted(held_out)],
    )
    for path, is_test in ((benchmark.training_labels, False), (benchmark.test_labels, True)):
        rows = (row.cells for row in labels.rows if (row.text("image") in held_out) == is_test)
        write_table(path, labels.columns, rows)
    return benchmark


def examples_of(labels: Path, benchmark: Benchmark) -> list[Example]:
    protocol = load_protocol("ceph19")
    matched = match_to_images(
        read_labels(labels, protocol), ImageFiles(find_images([benchmark.images])), given_spacing(SPACING_MM)
    )
    return examples_from_files(matched, protocol.names, Progress())[0]


def points_of(examples: Sequence[Example], answers: Sequence[tuple[Floats, Floats]]) -> OutcomeTable:
    """From each example's predicted points and their uncertainties."""
    outcomes: list[Outcome] = []
    for example, (points, uncertainties) in zip(examples, answers, strict=True):
        estimates = [
            Estimate(name=str(number), x=x, y=y, uncertainty=uncertainty)
            for number, ((x, y), uncertainty) in enumerate(zip(points, uncertainties, strict=True))
        ]
        outcomes += score_estimates(example.checksum, estimates, example.points, example.spacing)
    return OutcomeTable.of(outcomes, _GROSS_MM)


def as_dicom(path: Path) -> bytes:
    """With the file's name as the patient id."""
    pixels = np.asarray(Image.open(path).convert("L"))
    return bytes(dicom_bytes(dicom_dataset(pixels, PatientID=path.name, PixelSpacing=[SPACING_MM] * 2)))
