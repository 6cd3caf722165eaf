"""What trained networks give on their own training images."""

import numpy as np
import torch
from torch import Tensor

from trigpoint_ml.config.plan import TrainingPlan
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.heatmaps import peak_points, to_numpy
from trigpoint_ml.pipeline.networks import Networks
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Floats

# JOINED: Running trained networks on their own training images, to learn what is usual.


_FEWEST_IMAGES, _MOST_IMAGES = 20, 120


def count_statistics_images(plan: TrainingPlan, available: int) -> int:
    """A trial of a few steps is not held up by this."""
    return min(available, _MOST_IMAGES, max(_FEWEST_IMAGES, plan.localiser_steps))


@torch.no_grad()
def fit_training_statistics(networks: Networks, canvases: CanvasSet, progress: Progress) -> Floats:
    """Fits the pose finder, and gives each landmark's root mean square error in canvas pixels."""
    ensemble, finder, plan = networks.ensemble, networks.pose_finder, networks.plan
    labelled = canvases.points.isfinite().all(dim=-1)
    chosen = labelled.sum(dim=1).argsort(descending=True, stable=True)[
        : count_statistics_images(plan, len(canvases))
    ]

    answers: list[Tensor] = []
    some_heatmaps: list[Tensor] = []
    for index in progress.over(chosen.tolist(), "Learning the usual shape"):
        picture = canvases.pictures(index)[None]
        heatmaps = ensemble.members[0].heatmaps(ensemble.inputs(picture))
        points = peak_points(heatmaps, picture.shape).nan_to_num()
        if networks.fine:
            (readings,), _ = networks.fine.look(picture, points)
            points = points.new_tensor(readings.mean.points[None])
        answers.append(points)
        if len(some_heatmaps) < _FEWEST_IMAGES:
            some_heatmaps.append(heatmaps)

    labels, found = canvases.points[chosen], torch.cat(answers).nan_to_num()
    finder.taught = labelled.any(dim=0)
    finder.shape.fit(torch.where(labels.isfinite(), labels, found), plan.tolerance)
    finder.usual_confusion = torch.cat([finder.confusions(ensemble, each) for each in some_heatmaps]).median()
    errors = to_numpy((found - labels).square().sum(dim=-1).nanmean(dim=0).sqrt())
    return np.nan_to_num(errors, nan=plan.tolerance)
