"""Every localiser alone, trained for the same CPU time."""

import statistics
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from time import process_time
from typing import Annotated, Any

import torch
import typer

from bench.cephalograms import examples_of, prepare_benchmark
from trigpoint.terminal import print_table
from trigpoint_ml.config.registry import LOCALISERS
from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.evaluation.bootstrap import bootstrap
from trigpoint_ml.evaluation.outcomes import Outcome, OutcomeTable, score_estimates
from trigpoint_ml.evaluation.splits import hold_out_calibration
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.pipeline.model import TrainedModel, save_model
from trigpoint_ml.pipeline.train import train
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_ml.uncertainty.flags import GROSS_ERROR_FACTOR, FlagPolicy

_ALONE = TrainingSettings().with_changes(
    {"localiser": {"members": 1}, "fine": {"members": 0}, "refiner": "none"}, "bench"
)
# The heavy ones would otherwise take too few steps to learn anything.
_LIGHTER = {"batch": 2, "input_size": 160}
_CHANGES: dict[str, dict[str, Any]] = {
    "lannu-net": {"localiser": _LIGHTER, "schedule": {"optimiser": "adam", "rate": 0.001}},
    "u-net": {"localiser": _LIGHTER},
    "phd-resnet": {"localiser": {"batch": 2}},
    "phd-former": {"localiser": _LIGHTER},
}
_PROBED_IMAGES, _PROBED_STEPS = 8, 5
_COLUMNS = ["localiser", "steps", "CPU minutes", "mean error, mm", "median", "within 2 mm", "within 4 mm"]
_COLUMNS += ["area under ROC", "flagged", "of errors over 4 mm", "parameters", "CPU ms an image"]


def localisers(
    names: Annotated[list[str] | None, typer.Argument()] = None,
    minutes: float = 4,
    fold: int = 1,
    out: Path = Path("bench/out"),
) -> None:
    """On one thread. Leaves each model in OUT/localisers/NAME."""
    torch.set_num_threads(1)
    benchmark = prepare_benchmark(fold, out)
    training, calibration = hold_out_calibration(examples_of(benchmark.training_labels, benchmark))
    test, rows = examples_of(benchmark.test_labels, benchmark), []
    for name in names or LOCALISERS:
        settings = _ALONE.with_changes({"localiser": name}, "NAMES").with_changes(
            _CHANGES.get(name, {}), "bench"
        )
        steps = max(1, round(60 * minutes / _seconds_a_step(training, settings)))
        model, times = _timed(
            training, calibration, settings.with_changes({"localiser": {"steps": steps}}, "bench")
        )
        save_model(model, out / "localisers" / name)
        rows.append([name, str(len(times) - 1), f"{(times[-1] - times[0]) / 60:.1f}", *_figures(model, test)])
        print(*rows[-1], sep=" | ", flush=True)
    print_table(_COLUMNS, rows)


class _ProbedError(Exception):
    pass


def _seconds_a_step(training: list[Example], settings: TrainingSettings) -> float:
    """The first step warms up, and does not count."""
    times: list[float] = []

    def note(done: float, stage: str) -> None:
        if stage.startswith("Training member"):
            times.append(process_time())
        if len(times) > _PROBED_STEPS + 1:
            raise _ProbedError

    with suppress(_ProbedError):
        _train(training[:_PROBED_IMAGES], [], settings, Progress(note))
    return statistics.median(after - before for before, after in pairwise(times[1:]))


def _timed(
    training: list[Example], calibration: list[Example], settings: TrainingSettings
) -> tuple[TrainedModel, list[float]]:
    """With the process's CPU time before each step, and after the last."""
    times: list[float] = []

    def note(done: float, stage: str) -> None:
        if stage.startswith("Training member"):
            times.append(process_time())

    return _train(training, calibration, settings, Progress(note)), times


def _train(
    training: list[Example], calibration: list[Example], settings: TrainingSettings, progress: Progress
) -> TrainedModel:
    protocol, cpu = load_protocol("ceph19"), torch.device("cpu")
    return train(training, calibration, protocol, settings, device=cpu, progress=progress)


def _figures(model: TrainedModel, test: list[Example]) -> list[str]:
    outcomes: list[Outcome] = []
    seconds = []
    for example in test:
        canvas = fit_to_canvas(example.read(), example.spacing, model.card.plan.canvas)
        started = process_time()
        (estimates,) = model.predict_batch([canvas], FlagPolicy(rule="budget", doubtful_classes=False))
        seconds.append(process_time() - started)
        outcomes += score_estimates(example.checksum, estimates, example.points, example.spacing)
    points = OutcomeTable.of(outcomes, GROSS_ERROR_FACTOR * model.card.protocol.tolerance_mm)
    return [
        bootstrap(points, lambda own: own.mean("error")).text(".2f"),
        f"{statistics.median(points.rows['error']):.2f}",
        *(f"{points.within(limit):.1%}" for limit in (2, 4)),
        f"{points.gross_auc():.2f}",
        f"{points.mean('flagged'):.0%}",
        f"{points.gross_flagged():.0%}",
        f"{sum(each.numel() for each in model.networks.ensemble.parameters()) / 1e6:.3g}M",
        f"{1000 * statistics.median(seconds):.0f}",
    ]


if __name__ == "__main__":
    typer.run(localisers)
