"""A statistical model of how the landmarks lie to one another."""

import torch
from torch import Tensor, nn

# JOINED: How the landmarks usually lie to one another.


# Standard deviations that leave the whole configuration free to move, turn and grow.
_FREE_TURN_AND_SCALE, _FREE_SHIFT_TOLERANCES = 0.3, 50
_NOISE_TOLERANCES = 0.3


class ShapeModel(nn.Module):
    """One Gaussian over all coordinates."""

    mean: Tensor
    precision: Tensor

    def __init__(self, landmarks: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(landmarks, 2, dtype=torch.float64))
        self.register_buffer("precision", torch.eye(2 * landmarks, dtype=torch.float64))

    def fit(self, shapes: Tensor, tolerance: float) -> None:
        """From (images, landmarks, xy), with no gaps."""
        self.mean = shapes.double().mean(dim=0)
        x, y = (self.mean - self.mean.mean(dim=0)).T * _FREE_TURN_AND_SCALE
        step, still = torch.full_like(x, _FREE_SHIFT_TOLERANCES * tolerance), torch.zeros_like(x)
        motions = [torch.stack(pair, dim=1) for pair in ((x, y), (-y, x), (step, still), (still, step))]
        variations = torch.cat([(shapes - self.mean) / len(shapes) ** 0.5, torch.stack(motions)]).flatten(1)
        # Fewer images than coordinates leave directions unseen, so the noise grows as they get scarce.
        noise = (_NOISE_TOLERANCES * tolerance) ** 2 * (1 + self.mean.numel() / len(shapes))
        identity = torch.eye(self.mean.numel(), device=shapes.device)
        self.precision = (variations.T @ variations + noise * identity).inverse().contiguous()

    def misfits(self, points: Tensor) -> Tensor:
        """How far each of (..., landmarks, xy) lies from where all the others would have it."""
        pulls = ((points - self.mean).flatten(-2) @ self.precision).view(points.shape)
        own = self.precision.reshape(*self.mean.shape, *self.mean.shape).diagonal(dim1=0, dim2=2)
        return (own.movedim(-1, 0).inverse() @ pulls[..., None]).square().sum(dim=(-2, -1)).sqrt()
