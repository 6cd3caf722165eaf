"""The models of raters' offsets that `raters` compares. Each is fitted on one table and answers another."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.latent_raters import OffsetRaters
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.raters import RaterModel

_STEPS = 600


class Table(NamedTuple):
    offsets: Floats
    """(images, landmarks, raters, xy), in mm."""
    cues: Floats


class Answers(NamedTuple):
    """Images by landmarks."""

    log_likelihoods: Floats
    spreads: Floats


class _Gaussians:
    """One a landmark, of full covariance."""

    def __init__(self, offsets: Floats, variances: Floats | float = 1.0) -> None:
        self.means = offsets.mean(axis=(0, 2))[:, None]
        scaled = (offsets - self.means) / np.sqrt(variances)
        covariances = (scaled.mT @ scaled).mean(axis=0) / offsets.shape[2]
        self.roots = np.linalg.cholesky(covariances)
        self.log_areas = np.log(np.linalg.det(self.roots))
        self.spreads = np.sqrt(np.trace(covariances, axis1=1, axis2=2))

    def whiten(self, offsets: Floats) -> Floats:
        return np.asarray((offsets - self.means) @ np.linalg.inv(self.roots).mT)

    def answer(self, offsets: Floats, variances: Floats) -> Answers:
        squares = (self.whiten(offsets) ** 2).sum(axis=-1).mean(axis=-1)
        densities = -squares / (2 * variances) - np.log(2 * np.pi * variances) - self.log_areas
        return Answers(densities, self.spreads * np.sqrt(variances))


def one_gaussian(known: Table, asked: Table) -> Answers:
    return _Gaussians(known.offsets).answer(asked.offsets, np.ones_like(asked.cues))


def scaled_gaussian(known: Table, asked: Table) -> Answers:
    """The size is the served model's. A likelihood also needs a shape, which is one a landmark."""
    centred = known.offsets - known.offsets.mean(axis=(0, 2))[:, None]
    raters = np.full_like(known.cues, centred.shape[2])
    readers = RaterModel.fit(known.cues, (centred**2).sum(axis=(2, 3)), raters)
    assert readers
    shapes = _Gaussians(known.offsets, readers.spreads(known.cues)[..., None, None] ** 2)
    return shapes.answer(asked.offsets, readers.spreads(asked.cues) ** 2)


def latent(known: Table, asked: Table) -> Answers:
    """It learns offsets that each landmark's Gaussian has whitened, from the cue and the landmark."""
    gaussians, (images, landmarks) = _Gaussians(known.offsets), asked.cues.shape

    def tensors(table: Table) -> tuple[Tensor, Tensor]:
        cues = (table.cues - known.cues.mean(axis=0)) / (known.cues.std(axis=0) + 1e-9)
        which = np.tile(np.eye(landmarks), (len(cues), 1))
        inputs = torch.tensor(np.column_stack([cues.ravel(), which])).float()
        return inputs, torch.tensor(gaussians.whiten(table.offsets)).flatten(0, 1).float()

    torch.manual_seed(0)
    model = OffsetRaters(landmarks + 1)
    model.fit(*tensors(known), Trainer(_STEPS, Progress()))
    inputs, offsets = tensors(asked)
    densities = model.log_density(inputs, offsets).mean(dim=-1).view(images, -1).numpy()
    variances = model.uncertainties(inputs, draws=1000).labels.view(images, -1).numpy() / 2
    return Answers(densities - gaussians.log_areas, gaussians.spreads * np.sqrt(variances))


def latent_without_image(known: Table, asked: Table) -> Answers:
    return latent(*(table._replace(cues=0 * table.cues) for table in (known, asked)))
