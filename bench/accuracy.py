"""Train a preset with the real command, and judge each stage on the held-out fold."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import typer

from bench.cephalograms import SPACING_MM, Benchmark, prepare_benchmark
from trigpoint.terminal import number, print_table, share
from trigpoint_ml.devices import choose_device
from trigpoint_ml.imaging.geometry import distances
from trigpoint_ml.labels.labelled import attach_labels
from trigpoint_ml.labels.reading import read_labels
from trigpoint_ml.model.folder import load_model
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.from_files import examples_from_files


def accuracy(
    preset: str = "quick", fold: int = 1, device: str = "cpu", out: Path = Path("bench/out")
) -> None:
    """Leaves the model in OUT/model, for `bench.loop`."""
    benchmark = prepare_benchmark(fold, out)
    model, predictions = out / "model", out / "predictions.csv"
    options = ["--spacing", SPACING_MM, "--device", device]

    started = time.monotonic()
    labels = ["--labels", benchmark.training_labels, "--protocol", "ceph19"]
    _trigpoint("train", benchmark.images, *labels, "--preset", preset, "--out", model, *options)
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"Training took {(time.monotonic() - started) / 60:.1f} minutes and {gigabytes:.1f} GB", flush=True)

    _trigpoint("predict", model, *benchmark.test_images, "--out", predictions, *options)
    _trigpoint("evaluate", predictions, "--labels", benchmark.test_labels)
    _print_stages(model, benchmark, device)


def _print_stages(folder: Path, benchmark: Benchmark, device: str) -> None:
    model = load_model(folder, choose_device(device))
    labels = read_labels(benchmark.test_labels, model.card.protocol)
    attached = attach_labels(labels, benchmark.test_images, SPACING_MM)
    examples, _ = examples_from_files(attached, model.card.protocol.names, Progress())
    weights = np.array([landmark.refiner_weight for landmark in model.card.landmarks])

    by_image = []
    for example in examples:
        assert example.checksum not in model.card.learned_from
        stages = model.networks.locate(example.read(), example.spacing)
        answers = np.array([stages.ensemble, stages.blended(weights)[0], stages.refiner])
        by_image.append(distances(answers, example.points, example.spacing))

    names = ("the ensemble, without the GP", "with the GP", "the GP alone")
    print_table(
        ["stage", "mean error, mm", "≤ 2 mm", "≤ 4 mm"],
        (
            [name, f"{errors.mean():.3f}", share(np.mean(errors <= 2)), share(np.mean(errors <= 4))]
            for name, errors in zip(names, np.swapaxes(by_image, 0, 1), strict=True)
        ),
    )
    print(f"The GP has a weight on {np.count_nonzero(weights)} landmarks, {number(weights.max())} at most.")


def _trigpoint(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "trigpoint", *map(str, arguments)], check=True)


if __name__ == "__main__":
    typer.run(accuracy)
