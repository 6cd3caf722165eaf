"""The convolutional Gaussian process of Schöbs's thesis: one for each landmark, with constant noise."""

import gpytorch
import torch
from torch import Tensor

from trigpoint_ml.config.settings import RefinerSettings
from trigpoint_ml.engine.batches import Batch
from trigpoint_ml.engine.canvases import CanvasSet, cut_crops
from trigpoint_ml.engine.trainer import Schedule, Trainer
from trigpoint_ml.localisers.fine import FineStage
from trigpoint_ml.refiners.gaussian_process import ConvolutionalKernel, PatchStrategy
from trigpoint_ml.refiners.refiner import CROP, CropRefiner, FirstStage, draw_crops

PATCH = 5
_LATENTS = 2
_LEARNING_RATES = (0.01, 0.001)

# The method leaves its units open. These suit its initial variance of 20 and lengthscales of 1.
_OFFSET_UNIT = 8.0
_GREY_DEVIATION = 0.3
_INITIAL_NOISE = 0.5
_INITIAL_RAMP = 16.0
# The ELBO's count of data. Shifted crops are endless, and with one crop per image the prior would win.
_CROPS_PER_IMAGE = 100


class _PixelProcess(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    """For each landmark, two latent processes that share their inducing patches, mixed into x and y."""

    def __init__(self, landmarks: int, inducing_patches: int) -> None:
        batch = torch.Size([landmarks, _LATENTS])
        posterior = gpytorch.variational.CholeskyVariationalDistribution(inducing_patches, batch)
        inducing = torch.zeros(landmarks, 1, inducing_patches, PATCH**2)
        latents = PatchStrategy(self, inducing, posterior, jitter_val=1e-3)
        super().__init__(gpytorch.variational.LMCVariationalStrategy(latents, 2, _LATENTS))
        self.variational_strategy.lmc_coefficients.data.copy_(torch.eye(2))

        # Equal weights cannot tell where a patch lies. Ramps along x and y can from the first step.
        ramp = torch.linspace(-1, 1, CROP // PATCH)
        ramps = torch.cartesian_prod(ramp, ramp).flip(1).T * _INITIAL_RAMP
        weights = ramps.repeat(landmarks, 1, 1) / ramps.shape[1]
        self.covar_module = ConvolutionalKernel(weights, PATCH**2, lengthscale=1.0, variance=20.0)
        self.mean_module = gpytorch.means.ConstantMean(batch_shape=batch)


class ConvolutionalGP(CropRefiner):
    def __init__(self, landmarks: int, settings: RefinerSettings, fine: FineStage | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.process = _PixelProcess(landmarks, settings.inducing_patches)
        self.likelihood = gpytorch.likelihoods.MultitaskGaussianLikelihood(
            num_tasks=2, has_global_noise=False, batch_shape=torch.Size([landmarks])
        )
        self.likelihood.task_noises = torch.full((landmarks, 2), _INITIAL_NOISE)

    def fit_offsets(self, images: CanvasSet, first_stage: FirstStage, trainer: Trainer) -> None:
        stage = "Fitting the Gaussian process"
        trainer.reseed(stage)
        self._place_inducing_patches(images, first_stage)
        labelled = images.points.isfinite().all(dim=-1).any(dim=0)
        elbo = gpytorch.mlls.VariationalELBO(self.likelihood, self.process, len(images) * _CROPS_PER_IMAGE)

        def loss(crops: Tensor, offsets: Tensor) -> Tensor:
            latents = self.process(_inputs(crops.transpose(0, 1)))
            bounds: Tensor = elbo(latents, offsets.transpose(0, 1).nan_to_num() / _OFFSET_UNIT)
            return -bounds[labelled].sum()

        def batch(step: int) -> Batch:
            self.likelihood.requires_grad_(step >= trainer.steps / 2)
            samples = draw_crops(images, self.settings.batch)
            return Batch(loss, tuple(each.transpose(0, 1) for each in samples))

        schedule = Schedule(torch.optim.Adam(self.parameters()), lambda done: _LEARNING_RATES[done > 0.5])
        trainer.optimise(stage, self, schedule, batch)

    def predict_offsets(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        offsets = self.likelihood(self.process(_inputs(crops[:, None])))
        return offsets.mean[:, 0] * _OFFSET_UNIT, offsets.covariance_matrix * _OFFSET_UNIT**2

    @torch.no_grad()
    def _place_inducing_patches(self, canvases: CanvasSet, first_stage: FirstStage) -> None:
        """Initialise the inducing points as training patches, about 1 pixel from the first stage's points."""
        count = self.settings.inducing_patches
        sources = torch.randperm(len(canvases))[:count]
        anchors = torch.stack([first_stage(canvases.to_device(source)) for source in sources], dim=1)
        turns = torch.arange(count) % len(sources)
        centres = anchors[:, turns] + torch.randn_like(anchors[:, turns])
        patches, _ = cut_crops(canvases.pixels, sources[turns], centres, PATCH)
        surroundings, _ = cut_crops(canvases.pixels, sources[turns], centres, CROP)
        inducing = self.process.variational_strategy.base_variational_strategy.inducing_points
        inducing.copy_(_normalise(patches, surroundings).flatten(-2)[:, None])


def _normalise(pixels: Tensor, crops: Tensor) -> Tensor:
    """Make grey levels relative to their crop, so that exposure does not count as anatomy."""
    deviation, mean = torch.std_mean(crops, dim=(-2, -1), keepdim=True)
    return (pixels - mean) / (deviation + 0.02) * _GREY_DEVIATION


def _inputs(crops: Tensor) -> Tensor:
    return as_patches(_normalise(crops, crops))


def as_patches(crops: Tensor) -> Tensor:
    """Reshape (landmarks, crops, rows, columns) to (landmarks, 1, crops, patches * pixels)."""
    return crops.unfold(-2, PATCH, PATCH).unfold(-2, PATCH, PATCH).flatten(-4)[:, None]
