"""The convolutional kernel of van der Wilk, Rasmussen and Hensman (2017)."""

from typing import Any

import torch
from gpytorch.kernels import Kernel
from torch import Tensor, nn


class ConvolutionalKernel(Kernel):  # type: ignore[misc]
    """k(I, J) = sum over patches p, q of w_p w_q g(I_p, J_q).

    GPyTorch wants an input as one row, so an image is its patches laid end to end: (..., images, P * D).
    """

    def __init__(self, patch_kernel: Kernel, weights: Tensor) -> None:
        super().__init__(batch_shape=weights.shape[:-1])
        self.patch_kernel = patch_kernel
        self.patch_count: int = weights.shape[-1]
        # Stored P times as large, so that one learning rate suits them and the other parameters.
        self.raw_weights = nn.Parameter(weights * self.patch_count)

    @property
    def weights(self) -> Tensor:
        return self.raw_weights / self.patch_count

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        if diag:
            # Images go in front of the kernel's own batch, so each meets its partner and no other.
            first, second = (self._patches(images).movedim(-3, 0) for images in (x1, x2))
            between: Tensor = self.patch_kernel.forward(first, second)
            weights = self.weights[..., None]
            return (weights.mT @ between @ weights)[..., 0, 0].movedim(0, -1)
        towards_second = self.patches_to_images(self._patches(x1).flatten(-3, -2), x2)
        return self._weighted_sum(towards_second.mT).mT

    def between_patches(self, patches: Tensor) -> Tensor:
        """K_uu = g(Z, Z)."""
        covariance: Tensor = self.patch_kernel.forward(patches, patches)
        return covariance

    def patches_to_images(self, patches: Tensor, images: Tensor) -> Tensor:
        """K_uf = sum over p of w_p g(Z, I_p)."""
        return self._weighted_sum(self.patch_kernel.forward(patches, self._patches(images).flatten(-3, -2)))

    def _patches(self, images: Tensor) -> Tensor:
        return torch.unflatten(images, -1, (self.patch_count, -1))

    def _weighted_sum(self, by_patch: Tensor) -> Tensor:
        by_image = torch.unflatten(by_patch, -1, (-1, self.patch_count))
        return torch.einsum("...mnp,...p->...mn", by_image, self.weights)
