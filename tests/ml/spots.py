"""Other anatomy: three spots and a landmark that nobody labels, in mixed sizes and unequal spacings."""

from dataclasses import replace

import numpy as np
import torch

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.evaluation.splits import hold_out_calibration
from trigpoint_ml.geometry import Spacing, distances
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.pipeline.train import train
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol

CPU = torch.device("cpu")
PROTOCOL = Protocol(
    name="spots",
    tolerance_mm=2,
    landmarks=["bright", "dark", "ring", "never_labelled"],
    facing={"back": ["bright"], "front": ["dark"]},
)
SMALL = TrainingSettings().with_changes(
    {
        "localiser": {"members": 2, "steps": 200, "input_size": 64, "width": 8, "pretrained": False},
        "fine": {"members": 1, "steps": 200, "width": 8},
        "refiner": {"steps": 60, "inducing_patches": 4},
    },
    "test",
)
ALONE = SMALL.with_changes({"localiser": {"members": 1}, "fine": {"members": 0}, "refiner": "none"}, "test")


def spots(seed):
    random = np.random.default_rng(seed)
    size = random.choice([0.4, 0.5, 0.7])
    width, height = (random.uniform(55, 65, 2) / (size, 2 * size)).astype(int)
    points = (random.uniform(-0.06, 0.06, (3, 2)) + np.array([[0.25, 0.25], [0.7, 0.45], [0.3, 0.75]])) * (
        width,
        height,
    )
    rows, columns = np.mgrid[:height, :width]
    bright, dark, ring = (np.hypot(columns - x, 2 * (rows - y)) * size for x, y in points)
    pixels = 0.5 + 0.4 * (
        np.exp(-(bright**2) / 12) - np.exp(-(dark**2) / 30) + np.exp(-((ring - 4) ** 2) / 3)
    )
    pixels = (pixels + random.normal(0, 0.02, rows.shape)).astype(np.float32)
    labels = np.vstack([points, [np.nan, np.nan]])
    return Example(
        str(seed), str(seed), width, height, Spacing(size, 2 * size, "test"), labels, lambda: pixels
    )


def posed(example, mirrored, inverted):
    pixels, points = example.read(), example.points
    if mirrored:
        pixels, points = pixels[:, ::-1], points * (-1, 1) + (example.width - 1, 0)
    return replace(example, points=points, read=lambda: 1 - pixels if inverted else pixels)


def untidy(seed):
    """A third face left, a quarter are inverted, and a fifth lack a point that tells the facing."""
    example = spots(seed)
    if seed % 5 == 4:
        example.points[seed % 2] = np.nan
    return posed(example, seed % 3 == 1, seed % 4 == 2)


def trained(settings=SMALL, device=CPU, count=80, **options):
    split = hold_out_calibration([untidy(seed) for seed in range(count)])
    return train(*split, PROTOCOL, settings, device=device, **{"progress": Progress()} | options)


def points_of(model, example):
    return np.array([(each.x, each.y) for each in model.predict(example.read(), example.spacing)])


def mean_error(model, mirrored=False, inverted=False):
    unseen = [posed(spots(seed), mirrored, inverted) for seed in range(100, 120)]
    return np.nanmean([distances(points_of(model, each), each.points, each.spacing) for each in unseen])
