"""The core of labels uncertainty (Tomczak, Navab and Albarqouni): a latent vector z stands for the rater.

    loss = -log p(label | image, z) + beta KL(q(z | image, label) || p(z | image)),    z ~ q

A subclass says what a label is. Both encoders and the head read the features of one trunk.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from trigpoint_ml.engine.trainer import Schedule, Trainer

_LATENT, _HIDDEN, _DROPOUT = 2, 64, 0.1
_BATCH, _RATE, _WEIGHT_DECAY = 128, 0.005, 0.05
# Against collapse: the head learns to read z while the divergence still costs little.
_WARM_UP = 0.3


class Uncertainties(NamedTuple):
    """For each image, variances of the answer, summed over its components."""

    labels: Tensor
    epistemic: Tensor


class LatentRaters(nn.Module, ABC):
    beta: ClassVar[float]

    def __init__(self, trunk: nn.Module, features: int, label_size: int, outputs: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.prior = nn.Linear(features, 2 * _LATENT)
        self.posterior = _perceptron(features + label_size, 2 * _LATENT)
        self.head = _perceptron(features + _LATENT, outputs)

    @abstractmethod
    def log_likelihood(self, outputs: Tensor, labels: Tensor) -> Tensor: ...

    @abstractmethod
    def answer(self, outputs: Tensor) -> Tensor:
        """What one rater would say, in the form of a label."""

    def fit(self, images: Tensor, labels: Tensor, trainer: Trainer) -> None:
        """`labels` is (images, raters, label size), with NaN where a rater gave none."""
        given = labels.isfinite().all(dim=-1).nonzero()

        def loss_at(step: int) -> Tensor:
            image, rater = given[torch.randint(len(given), (_BATCH,))].T
            beta = self.beta * min(1, step / (_WARM_UP * trainer.steps))
            return self._loss(images[image], labels[image, rater], beta)

        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = Schedule(optimiser, lambda done: _RATE * min(1, 2 * (1 - done)))
        trainer.optimise("Learning how raters differ", self, schedule, loss_at)

    @torch.no_grad()
    def uncertainties(self, images: Tensor, draws: int = 100) -> Uncertainties:
        """Over draws of z with the weights fixed, and over dropout masks with z at the prior's mean."""
        features = self.trunk(images)
        prior = _gaussian(self.prior(features))
        over_raters = self._outputs(features, prior.sample((draws,)), dropout=False)
        over_masks = self._outputs(features, prior.mean.expand(draws, -1, -1), dropout=True)
        return Uncertainties(
            *(self.answer(each).var(dim=0).sum(dim=-1) for each in (over_raters, over_masks))
        )

    @torch.no_grad()
    def log_density(self, images: Tensor, labels: Tensor, draws: int = 2000) -> Tensor:
        """(images, raters): log p(label | image) by draws from the prior, which errs low on average."""
        features = self.trunk(images)
        outputs = self._outputs(features, _gaussian(self.prior(features)).sample((draws,)), dropout=False)
        each_draw = self.log_likelihood(outputs[:, :, None], labels)
        return each_draw.logsumexp(dim=0) - each_draw.new_tensor(draws).log()

    def _loss(self, images: Tensor, labels: Tensor, beta: float) -> Tensor:
        features = self.trunk(images)
        posterior = _gaussian(self.posterior(torch.cat([features, labels], dim=-1)))
        divergence = kl_divergence(posterior, _gaussian(self.prior(features))).sum(dim=-1)
        outputs = self._outputs(features, posterior.rsample(), dropout=True)
        return (beta * divergence - self.log_likelihood(outputs, labels)).mean()

    def _outputs(self, features: Tensor, z: Tensor, dropout: bool) -> Tensor:
        dropped = functional.dropout(features.expand(*z.shape[:-1], -1), _DROPOUT, dropout)
        return self.head(torch.cat([dropped, z], dim=-1))  # type: ignore[no-any-return]


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, outputs))


def _gaussian(parameters: Tensor) -> Normal:
    mean, spread = parameters.chunk(2, dim=-1)
    return Normal(mean, functional.softplus(spread) + 1e-3, validate_args=False)


class ClassRaters(LatentRaters):
    """The model for classification, as published. Labels are one-hot; the answer is a probability a class."""

    # At 1, a softmax that ignores z is as good as one that uses it, and the posterior collapses.
    beta = 0.3

    def __init__(self, trunk: nn.Module, features: int, classes: int) -> None:
        super().__init__(trunk, features, label_size=classes, outputs=classes)

    def log_likelihood(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs.log_softmax(dim=-1) * labels).sum(dim=-1)

    def answer(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1)


_FEATURES = 16
_LEAST_NOISE = 0.02


class OffsetRaters(LatentRaters):
    """The model for landmarks: a label is a rater's offset, and an image is given as its frozen features.

    Offsets should be of about unit size. What z leaves unexplained is round Gaussian noise.
    """

    beta = 1.0

    def __init__(self, inputs: int) -> None:
        trunk = nn.Sequential(nn.Linear(inputs, _FEATURES), nn.Tanh())
        super().__init__(trunk, _FEATURES, label_size=2, outputs=3)

    def log_likelihood(self, outputs: Tensor, labels: Tensor) -> Tensor:
        noise = functional.softplus(outputs[..., 2:]) + _LEAST_NOISE
        return Normal(self.answer(outputs), noise, validate_args=False).log_prob(labels).sum(dim=-1)  # type: ignore[no-any-return]

    def answer(self, outputs: Tensor) -> Tensor:
        return outputs[..., :2]
