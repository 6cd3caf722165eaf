"""Statistics of trained networks on their own training images: the usual shape, confusion and errors."""

import numpy as np
import torch
from torch import Tensor

from trigpoint_ml.config.plan import TrainingPlan
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.heatmaps import peak_points, to_numpy
from trigpoint_ml.pipeline.networks import Networks
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Floats

_MIN_IMAGES, _MAX_IMAGES = 20, 120


def count_statistics_images(plan: TrainingPlan, available: int) -> int:
    """A training of a few steps uses few images, so that it stays quick."""
    return min(available, _MAX_IMAGES, max(_MIN_IMAGES, plan.localiser_steps))


@torch.no_grad()
def fit_training_statistics(networks: Networks, canvases: CanvasSet, progress: Progress) -> Floats:
    """Fit the pose finder, and return each landmark's root mean square error in canvas pixels."""
    ensemble, finder, plan = networks.ensemble, networks.pose_finder, networks.plan
    labelled = canvases.points.isfinite().all(dim=-1)
    count = count_statistics_images(plan, len(canvases))
    chosen = labelled.sum(dim=1).argsort(descending=True, stable=True)[:count]

    predicted: list[Tensor] = []
    some_heatmaps: list[Tensor] = []
    for index in progress.over(chosen.tolist(), "Learning the usual shape"):
        image = canvases.to_device(index)[None]
        heatmaps = ensemble.members[0].heatmaps(ensemble.make_inputs(image))
        points = peak_points(heatmaps, image.shape).nan_to_num()
        if networks.fine:
            (output,), _ = networks.fine.locate(image, points)
            points = points.new_tensor(output.mean.points[None])
        predicted.append(points)
        if len(some_heatmaps) < _MIN_IMAGES:
            some_heatmaps.append(heatmaps)

    labels, found = canvases.points[chosen], torch.cat(predicted).nan_to_num()
    finder.taught = labelled.any(dim=0)
    finder.shape.fit(torch.where(labels.isfinite(), labels, found), plan.tolerance)
    confusions = [finder.measure_confusion(ensemble, each) for each in some_heatmaps]
    finder.usual_confusion = torch.cat(confusions).median()
    errors = to_numpy((found - labels).square().sum(dim=-1).nanmean(dim=0).sqrt())
    return np.nan_to_num(errors, nan=plan.tolerance)
