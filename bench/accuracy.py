"""Train a preset with the real command, and judge it on the held-out fold."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import typer

from bench.cephalograms import SPACING_MM, prepare_benchmark
from trigpoint.terminal import print_table
from trigpoint_ml.evaluation.evaluate import evaluate_files
from trigpoint_ml.evaluation.metrics import format_by_landmark, format_overall
from trigpoint_ml.evaluation.outcomes import OutcomeTable
from trigpoint_ml.progress import Progress


def accuracy(
    preset: str = "quick", fold: int = 1, device: str = "cpu", out: Path = Path("bench/out")
) -> None:
    """Leaves OUT/PRESET/model for the other benchmarks, and the predictions and their report beside it."""
    benchmark = prepare_benchmark(fold, out)
    model, predictions, report = (out / preset / name for name in ("model", "predictions.csv", "report.html"))
    options = ["--spacing", SPACING_MM, "--device", device]

    started = time.monotonic()
    labels = ["--labels", benchmark.training_labels, "--protocol", "ceph19"]
    _trigpoint("train", benchmark.images, *labels, "--preset", preset, "--out", model, *options)
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"Training took {(time.monotonic() - started) / 60:.1f} minutes and {gigabytes:.1f} GB", flush=True)

    # A plain fifth, as in the published figures that these are set beside.
    fifth = ["--budget", 0.2, "--no-doubtful-classes"]
    _trigpoint("predict", model, *benchmark.test_images, "--out", predictions, *fifth, *options)
    pictures = ["--report", report, "--images", benchmark.images]
    _trigpoint("evaluate", predictions, "--labels", benchmark.test_labels, *pictures)

    evaluation = evaluate_files(predictions, benchmark.test_labels, None, None, Progress())
    points = OutcomeTable.of(evaluation.outcomes, evaluation.gross)
    print_table(["figure", "value (95% interval)"], format_overall(points, "mm").items())
    rows = ([name, *cells] for name, cells in format_by_landmark(points).items())
    print_table(["landmark", "mean error, mm", "flagged", "inside the region"], rows)

    by_default = predictions.with_stem("by-default")
    _trigpoint("predict", model, *benchmark.test_images, "--out", by_default, *options)
    summary = evaluate_files(by_default, benchmark.test_labels, None, None, Progress()).summary()
    missed = (summary.gross_errors - summary.gross_errors_flagged) / summary.points
    print(f"The default policy flags {summary.flagged:.1%}, and leaves {missed:.2%} gross and unflagged.")


def _trigpoint(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "trigpoint", *map(str, arguments)], check=True)


if __name__ == "__main__":
    typer.run(accuracy)
