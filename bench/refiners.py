"""The default refiner against the two published ones, on the landmarks that those were published for."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from scipy.stats import multivariate_normal

from bench.cephalograms import SPACING_MM, examples_of, points_of, prepare_benchmark
from trigpoint.terminal import number, print_table, progress_bar
from trigpoint_ml.config.registry import REFINERS
from trigpoint_ml.config.settings import RefinerSettings
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.evaluation.bootstrap import bootstrap
from trigpoint_ml.evaluation.splits import hold_out_calibration
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.pipeline.model import TrainedModel, load_model
from trigpoint_ml.refiners.refiner import PreviousStages, Refiner
from trigpoint_ml.uncertainty.stages import Gaussians

_LANDMARKS = ("gnathion", "upper_incisor", "gonion")
_BASELINES = (
    RefinerSettings(name="cgp", steps=2000, batch=4, inducing_patches=100),
    RefinerSettings(name="cnn", steps=1000, batch=4),
)


def refiners(
    model: Path = Path("bench/out/standard/model"), fold: int = 1, out: Path = Path("bench/out")
) -> None:
    """The baselines learn from the model's own training images, and start from its first stage."""
    benchmark, loaded = prepare_benchmark(fold, out), load_model(model, torch.device("cpu"))
    chosen = [loaded.card.protocol.names.index(name) for name in _LANDMARKS]
    training, _ = hold_out_calibration(examples_of(benchmark.training_labels, benchmark))
    baselines = _fit_baselines(loaded, training, chosen)

    examples = examples_of(benchmark.test_labels, benchmark)
    answers = [_answers(loaded, baselines, example, chosen) for example in examples]
    examples = [replace(example, points=example.points[chosen]) for example in examples]
    print_table(
        ["refiner", *_LANDMARKS, "all three, mm", "NLPD"],
        ([name, *_figures(examples, [each[name] for each in answers])] for name in answers[0]),
    )
    print(
        "NLPD is in nats, of a density per square millimetre, from each refiner's own uncalibrated Gaussian."
    )


def _fit_baselines(model: TrainedModel, training: list[Example], chosen: list[int]) -> dict[str, Refiner]:
    earlier, fitted = PreviousStages(lambda canvas: model.networks.run_first_stage(canvas)[chosen]), {}
    with progress_bar() as progress:
        reading, *parts = progress.split(1, *(10 for _ in _BASELINES))
        canvases = CanvasSet.load(training, model.card.plan.canvas, model.networks.device, reading)
        for settings, part in zip(_BASELINES, parts, strict=True):
            torch.manual_seed(0)
            method = REFINERS[settings.name]
            assert method
            refiner = method.build(len(chosen), settings, None)
            refiner.fit(
                CanvasSet(canvases.pixels, canvases.points[:, chosen]), earlier, Trainer(settings.steps, part)
            )
            fitted[settings.name] = refiner
    return fitted


def _answers(
    model: TrainedModel, baselines: dict[str, Refiner], example: Example, chosen: list[int]
) -> dict[str, Gaussians]:
    canvas = fit_to_canvas(example.read(), example.spacing, model.card.plan.canvas)
    (stages,), to_image = model.networks.locate([canvas]), canvas.from_image.inverse()
    answers = {}
    for name, refiner in baselines.items():
        start = torch.tensor(stages.scored.points[chosen]).float()
        points, covariances = refiner.refine(torch.from_numpy(canvas.pixels), start)
        answers[name] = Gaussians(to_image.points(points), to_image.covariances(covariances))
    points, covariances = (
        model.card.weights.blend(stages.image_points)[-1],
        to_image.covariances(stages.covariances),
    )
    return answers | {model.card.settings.refiner.name: Gaussians(points[chosen], covariances[chosen])}


def _figures(examples: list[Example], answers: list[Gaussians]) -> list[str]:
    def surprises(example: Example, answer: Gaussians) -> list[float]:
        return [
            -multivariate_normal.logpdf(label * SPACING_MM, point * SPACING_MM, covariance * SPACING_MM**2)
            for label, point, covariance in zip(example.points, *answer, strict=True)
        ]

    # The NLPD rides in the uncertainty's column, to be resampled with its image.
    points = points_of(
        examples,
        [(own.points, np.array(surprises(each, own))) for each, own in zip(examples, answers, strict=True)],
    )
    return [
        *map(number, points.by_landmark("error")),
        bootstrap(points, lambda own: own.mean("error")).text(".2f"),
        bootstrap(points, lambda own: own.mean("uncertainty")).text(".2f"),
    ]


if __name__ == "__main__":
    typer.run(refiners)
