"""What both convolutional Gaussian processes share: the kernel, and inducing points that are patches."""

from typing import Any

import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import Kernel, MaternKernel, ScaleKernel
from gpytorch.settings import min_variance
from gpytorch.utils.memoize import cached
from gpytorch.variational import _VariationalStrategy
from linear_operator.operators import DiagLinearOperator, LinearOperator
from torch import Tensor, nn


class ConvolutionalKernel(Kernel):  # type: ignore[misc]
    """k(I, J) = sum over patches p, q of w_p w_q g(I_p, J_q), with a Matern-1/2 kernel as g.

    This is the kernel of van der Wilk, Rasmussen and Hensman (2017).
    GPyTorch wants an input as one row, so an image is its patches laid end to end: (..., images, P * D).
    """

    def __init__(self, weights: Tensor, dimensions: int, lengthscale: float, variance: float) -> None:
        """The arguments are initial values, but for `dimensions`, which is D."""
        batch = weights.shape[:-1]
        super().__init__(batch_shape=batch)
        matern = MaternKernel(nu=0.5, ard_num_dims=dimensions, batch_shape=batch)
        self.patch_kernel = ScaleKernel(matern, batch_shape=batch)
        matern.lengthscale, self.patch_kernel.outputscale = lengthscale, variance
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


class PatchStrategy(_VariationalStrategy):  # type: ignore[misc]
    """Whitened variational inference for a `ConvolutionalKernel`, with patches as inducing points.

    With K_uu = L L', A = inverse(L) K_uf and q(v) = N(m, S), each image has the mean mu + A' m and the
    variance k(I, I) + A' (S - 1) A. Covariances between images are left out: neither the ELBO nor the
    prediction for an image uses them.
    """

    @property
    def prior_distribution(self) -> MultivariateNormal:
        zeros = self.inducing_points.new_zeros(self._variational_distribution.shape())
        return MultivariateNormal(zeros, DiagLinearOperator(torch.ones_like(zeros)))

    def forward(
        self,
        x: Tensor,
        inducing_points: Tensor,
        inducing_values: Tensor,
        variational_inducing_covar: LinearOperator,
        **_: Any,
    ) -> MultivariateNormal:
        kernel = self.model.covar_module
        root = self._factor(inducing_points) if self.training else self._cached_factor()
        across = kernel.patches_to_images(inducing_points, x)
        projection = torch.linalg.solve_triangular(root, across.double(), upper=False).to(x.dtype)

        mean = self.model.mean_module(x) + (projection * inducing_values[..., None]).sum(dim=-2)
        unexplained = kernel.forward(x, x, diag=True) - projection.square().sum(dim=-2)
        variance = unexplained.clamp(min=0) + (projection * (variational_inducing_covar @ projection)).sum(-2)
        # A process with nothing left to explain shrinks its variance to where GPyTorch would warn.
        return MultivariateNormal(mean, DiagLinearOperator(variance.clamp(min=min_variance.value(x.dtype))))

    def _factor(self, inducing_points: Tensor) -> Tensor:
        # Patches of one landmark are much alike, which leaves K_uu too near singular for float32.
        between = self.model.covar_module.between_patches(inducing_points).double()
        scale = between.diagonal(dim1=-2, dim2=-1).detach()
        root: Tensor = torch.linalg.cholesky(between + torch.diag_embed(scale * self.jitter_val))
        return root

    @cached(name="cached_factor")  # type: ignore[untyped-decorator]
    def _cached_factor(self) -> Tensor:
        """GPyTorch clears the cache when training starts or weights are loaded."""
        return self._factor(self.inducing_points)
