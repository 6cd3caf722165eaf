"""The benchmark: the ISBI 2015 cephalograms with the junior doctor's labels, and one fold held out."""

import os
from dataclasses import dataclass
from pathlib import Path

from trigpoint_ml.labels.csv_format import COLUMNS
from trigpoint_ml.labels.table import read_table
from trigpoint_ml.labels.writing import write_table

SPACING_MM = 0.1


@dataclass(frozen=True)
class Benchmark:
    images: Path
    training_labels: Path
    test_labels: Path
    test_images: list[Path]


def prepare_benchmark(fold: int, out: Path) -> Benchmark:
    root = os.environ.get("TRIGPOINT_TEST_DATA")
    if not root:
        raise SystemExit("Set TRIGPOINT_TEST_DATA to the folder that holds isbi2015/; see docs/benchmark.md.")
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
