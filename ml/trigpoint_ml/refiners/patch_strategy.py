"""Variational inference with inducing points that are patches, while the inputs are images."""

from typing import Any

import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.settings import min_variance
from gpytorch.utils.memoize import cached
from gpytorch.variational import _VariationalStrategy
from linear_operator.operators import DiagLinearOperator, LinearOperator
from torch import Tensor


class PatchStrategy(_VariationalStrategy):  # type: ignore[misc]
    """The whitened strategy for a model whose `covar_module` is a `ConvolutionalKernel`.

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
        root = self._factor(inducing_points) if self.training else self._kept_factor()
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

    @cached(name="kept_factor")  # type: ignore[untyped-decorator]
    def _kept_factor(self) -> Tensor:
        """GPyTorch drops it when training starts or weights are loaded."""
        return self._factor(self.inducing_points)
