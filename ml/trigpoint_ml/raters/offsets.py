"""Labels uncertainty for landmarks: the label is a rater's offset, and the image is its frozen features."""

from torch import Tensor, nn
from torch.distributions import Normal
from torch.nn import functional

from trigpoint_ml.raters.latent import LatentRaters

_FEATURES = 16
_LEAST_NOISE = 0.02


class OffsetRaters(LatentRaters):
    """Offsets should be of about unit size. What z leaves unexplained is round Gaussian noise."""

    beta = 1.0

    def __init__(self, inputs: int) -> None:
        trunk = nn.Sequential(nn.Linear(inputs, _FEATURES), nn.Tanh())
        super().__init__(trunk, _FEATURES, label_size=2, outputs=3)

    def log_likelihood(self, outputs: Tensor, labels: Tensor) -> Tensor:
        noise = functional.softplus(outputs[..., 2:]) + _LEAST_NOISE
        return Normal(self.answer(outputs), noise, validate_args=False).log_prob(labels).sum(dim=-1)  # type: ignore[no-any-return]

    def answer(self, outputs: Tensor) -> Tensor:
        return outputs[..., :2]
