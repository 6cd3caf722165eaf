"""LannU-Net, the baseline of Schöbs's thesis: a U-Net whose depth follows from the image's size."""

from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.plan import Augmentation
from trigpoint_ml.engine.heatmaps import SIGMA_PER_SIDE, remove_floor, squared_error
from trigpoint_ml.engine.precision import Float32Head, mixed_precision
from trigpoint_ml.engine.trainer import Recipe
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.localiser import Localiser

_FIRST_WIDTH, _MOST_DOUBLINGS = 32, 4
_SMALLEST_SIDE = 4
_UNSUPERVISED_LEVELS = 2


def _blocks(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    def block(inputs: int, stride: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        return [convolution, InstanceNorm(outputs), nn.LeakyReLU(0.01, inplace=True)]

    return nn.Sequential(*block(inputs, stride), *block(outputs, 1))


class LannUNet(Localiser):
    recipe = Recipe("sgd", 0.01, "polynomial")
    # Published with flips too. Here all images are turned to face one way, and a flip would undo that.
    augmentation = Augmentation(rotation=0.785, scale=0.2, shift=0.07, shear=0.14, share=0.5)

    def __init__(self, landmarks: int, width: int | None, size: Size, sigma: float | None = None) -> None:
        super().__init__()
        self.sigma = sigma or SIGMA_PER_SIDE * max(size)
        levels = (min(size) // _SMALLEST_SIDE).bit_length()
        widths = [(width or _FIRST_WIDTH) << min(level, _MOST_DOUBLINGS) for level in range(levels)]
        self.down = nn.ModuleList(
            [_blocks(1, widths[0], 1), *(_blocks(*pair, 2) for pair in pairwise(widths))]
        )
        self.up = nn.ModuleList(nn.ConvTranspose2d(low, high, 2, 2) for high, low in pairwise(widths))
        self.merges = nn.ModuleList(_blocks(2 * own, own, 1) for own in widths[:-1])
        self.heads = nn.ModuleList(Float32Head(own, landmarks) for own in widths[:-_UNSUPERVISED_LEVELS])

    def start_cold(self) -> Self:
        """Nearly all of a target is zero, and heads that start there have no noise to unlearn."""
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)
        return self

    def decoded(self, images: Tensor) -> list[Tensor]:
        """The features of each supervised level, the finest first."""
        with mixed_precision(self):
            levels = [images - 0.5]
            for blocks in self.down:
                levels.append(blocks(levels[-1]))
            levels = [self.dropout(level) for level in levels[1:]]
            for level in reversed(range(len(self.up))):
                skip = levels[level]
                # An odd side was rounded up on the way down.
                risen = self.up[level](levels[level + 1])[..., : skip.shape[-2], : skip.shape[-1]]
                levels[level] = self.merges[level](torch.cat([skip, risen], dim=1))
        return levels[: len(self.heads)]

    def regressed(self, images: Tensor) -> Tensor:
        heatmaps: Tensor = self.heads[0](self.decoded(images)[0])
        return heatmaps

    def heatmaps(self, images: Tensor) -> Tensor:
        return remove_floor(self.regressed(images), self.sigma)

    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        """Deep supervision: each level counts half as much as the one above."""
        losses = [
            squared_error(head(features), points, images.shape, self.sigma)
            for head, features in zip(self.heads, self.decoded(images), strict=True)
        ]
        weights = 0.5 ** torch.arange(len(losses), device=images.device)
        return torch.stack(losses) @ weights / weights.sum()


# JOINED: Instance norm in kernels that know channels-last, which torch's own does not.


class InstanceNorm(nn.GroupNorm):
    def __init__(self, features: int) -> None:
        super().__init__(features, features)

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        # The same sums. On a processor, group norm's gradient alone would take half of a U-Net's step.
        return torch.cat(
            [
                functional.batch_norm(one, None, None, self.weight, self.bias, training=True)
                for one in input.split(1)
            ]
        )
