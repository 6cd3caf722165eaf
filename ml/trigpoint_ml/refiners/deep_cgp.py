"""The default refiner: the convolutional GP with a deep kernel, and noise that depends on the image.

Its patches are the cells of the fine network's feature map around that network's point, and it regresses what
is left of the error. Lengths are in cells.
"""

from typing import NamedTuple

import gpytorch
import torch
from torch import Tensor, nn
from torch.distributions import MultivariateNormal
from torch.nn import functional

from trigpoint_ml.config.settings import RefinerSettings
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.heatmaps import peak_points
from trigpoint_ml.engine.trainer import Schedule, Trainer
from trigpoint_ml.localisers.fine import CropMaps, FineStage
from trigpoint_ml.localisers.pyramid import STRIDE
from trigpoint_ml.refiners.gaussian_process import ConvolutionalKernel, PatchStrategy
from trigpoint_ml.refiners.refiner import PreviousStages, Refined, Refiner, Start

_WINDOW, _EMBEDDING = 5, 6
_FIRST_RATE = 0.01
# Features of images that the network trained on are too clean, so these are far beyond what it has seen.
_HEAVY = {"shear": 0.12, "bend": 0.15, "gamma": 0.7, "contrast": 0.6, "noise": 0.04}


class _Windows(NamedTuple):
    """Each is (landmarks, crops, ...)."""

    cells: Tensor
    """(..., patches, features), around the fine network's point."""
    spreads: Tensor
    """The covariance of the heatmap about that point."""
    points: Tensor
    """That point, in the crop's pixels."""


class _Process(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    """For each landmark, one process for x and one for y. The noise holds their correlation."""

    def __init__(self, landmarks: int, inducing_patches: int) -> None:
        batch = torch.Size([landmarks, 2])
        posterior = gpytorch.variational.CholeskyVariationalDistribution(inducing_patches, batch)
        inducing = torch.randn(landmarks, 1, inducing_patches, _EMBEDDING) / 2
        super().__init__(PatchStrategy(self, inducing, posterior, jitter_val=1e-3))

        matern = gpytorch.kernels.MaternKernel(nu=0.5, ard_num_dims=_EMBEDDING, batch_shape=batch)
        patch_kernel = gpytorch.kernels.ScaleKernel(matern, batch_shape=batch)
        matern.lengthscale, patch_kernel.outputscale = 2.0, 0.5
        ramp = torch.linspace(-1, 1, _WINDOW)
        ramps = torch.cartesian_prod(ramp, ramp).flip(1).T / _WINDOW**2
        self.covar_module = ConvolutionalKernel(patch_kernel, ramps.repeat(landmarks, 1, 1))
        self.mean_module = gpytorch.means.ZeroMean(batch_shape=batch)


class DeepConvolutionalGP(Refiner):
    def __init__(self, landmarks: int, settings: RefinerSettings, features: int) -> None:
        super().__init__()
        self.batch = settings.batch
        self.embedding = nn.Sequential(nn.LayerNorm(features), nn.Linear(features, _EMBEDDING), nn.Tanh())
        self.process = _Process(landmarks, settings.inducing_patches)
        self.noise = ImageNoise(landmarks, features)

    def fit(self, canvases: CanvasSet, earlier: PreviousStages, trainer: Trainer) -> None:
        assert earlier.fine
        collecting, fitting = trainer.split(3, 1)
        windows, targets = _collect(canvases, earlier.fine, collecting)
        known, targets = targets.isfinite().all(dim=-1), targets.nan_to_num()
        # Many crops share a label, and it is the labels that count as data against the prior.
        labels = canvases.points.isfinite().all(dim=-1).sum(dim=0).clamp(min=1, max=targets.shape[1])

        def loss(step: int) -> Tensor:
            batch = torch.randint(targets.shape[1], (self.batch,), device=targets.device)
            means, variances, noise = self._predict(_Windows(*(part[:, batch] for part in windows)))
            density = MultivariateNormal(means, noise, validate_args=False)
            penalty = (density.precision_matrix.diagonal(dim1=-2, dim2=-1) * variances).sum(dim=-1) / 2
            expected: Tensor = ((density.log_prob(targets[:, batch]) - penalty) * known[:, batch]).mean(dim=1)
            divergence: Tensor = self.process.variational_strategy.kl_divergence().sum(dim=-1)
            return (divergence / labels - expected).mean()

        schedule = Schedule(torch.optim.Adam(self.parameters()), lambda done: _FIRST_RATE * (1 - done))
        fitting.optimise("Fitting the Gaussian process", self, schedule, loss)

    @torch.no_grad()
    def refine(self, canvas: Tensor, start: Start) -> Refined:
        assert start.closeups
        means, variances, noise = self._predict(_windows(start.closeups))
        covariances = noise + torch.diag_embed(variances)
        return Refined(start.points + means[:, 0] * STRIDE, covariances[:, 0] * STRIDE**2)

    def _predict(self, windows: _Windows) -> tuple[Tensor, Tensor, Tensor]:
        cells = windows.cells.float()
        latent = self.process(self.embedding(cells).flatten(-2)[:, None])
        return latent.mean.mT, latent.variance.mT, self.noise(cells.mean(dim=-2), windows.spreads)


@torch.no_grad()
def _collect(canvases: CanvasSet, fine: FineStage, trainer: Trainer) -> tuple[_Windows, Tensor]:
    """Windows on heavily augmented training crops, and the way from the fine network's point to the label."""
    stage = "Collecting crops for the Gaussian process"
    trainer.reseed(stage)
    limits = fine.plan.augmentation.model_copy(update=_HEAVY)
    collected, labels = [], []
    for _ in trainer.progress.over(range(-(-trainer.steps // 2)), stage):
        images, points = canvases.draw_labelled(1)
        crops, inside = fine.training_crops(canvases, images[:, 0], points[:, 0], limits)
        collected.append(_windows(fine.closeups(crops.transpose(0, 1))))
        labels.append(inside)
    windows = _Windows(*(torch.cat(parts, dim=1) for parts in zip(*collected, strict=True)))
    return windows, (torch.cat(labels, dim=1) - windows.points) / STRIDE


def _windows(closeups: CropMaps) -> _Windows:
    heat, features = closeups.heatmaps[0].mean(dim=0).nan_to_num(1), closeups.features[0].nan_to_num()
    side = heat.shape[-1]
    points = peak_points(heat, heat.shape)

    steps = torch.arange(side, device=heat.device)
    offsets = torch.cartesian_prod(steps, steps).flip(1) - points[:, None]
    # Within half the crop, so that the faint floor in its corners does not count as spread.
    mass = heat.flatten(1) * (offsets.norm(dim=-1) < side / 4)
    spreads = (offsets * (mass / mass.sum(dim=1, keepdim=True))[..., None]).mT @ offsets

    around = torch.arange(_WINDOW, device=heat.device) - _WINDOW // 2
    grid = (points[:, None] + torch.cartesian_prod(around, around).flip(1) + 0.5) * (2 / side) - 1
    cells = functional.grid_sample(features, grid[:, None], padding_mode="border", align_corners=False)
    return _Windows(
        cells.permute(0, 2, 3, 1).half(), spreads[:, None], (points[:, None] + 0.5) * STRIDE - 0.5
    )


# JOINED: Observation noise that depends on the image.


_FLOOR = 1e-3


class ImageNoise(nn.Module):
    """The heatmap's covariance, less its target's blur, then stretched for the landmark and the features."""

    def __init__(self, landmarks: int, features: int) -> None:
        super().__init__()
        self.stretch = nn.Parameter(torch.eye(2).repeat(landmarks, 1, 1, 1))
        self.blur = nn.Parameter(torch.zeros(()))
        last = nn.Linear(features, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.scale = nn.Sequential(nn.LayerNorm(features, elementwise_affine=False), nn.Dropout(0.3), last)

    def forward(self, features: Tensor, spreads: Tensor) -> Tensor:
        """(landmarks, crops, features) and (landmarks, crops, 2, 2), to covariances like the latter."""
        variances, axes = torch.linalg.eigh(spreads)
        sharpened = variances.square() / (variances + self.blur.exp())
        root: Tensor = self.stretch @ axes * (sharpened + _FLOOR).sqrt()[..., None, :]
        # Bounded, since an image unlike any in training must not get a vanishing noise.
        scale: Tensor = (self.scale(features) / 4).tanh().exp()
        return root @ root.mT * scale[..., None] + _FLOOR * torch.eye(2, device=root.device)
