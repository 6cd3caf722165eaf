"""Quantile Binning as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from trigpoint_ml.types import Floats, Integers
from trigpoint_ml.uncertainty.binning import QuantileBins

_NUMBERS = {"dtype": np.float64, "ensure_all_finite": False}


class QuantileBinning(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Sorts uncertainties into bins of equal size, from 1 (most certain) to `n_bins`, each column apart.

    After `fit`, `thresholds_` is (columns, n_bins - 1), and `error_bounds_` is (columns, n_bins, 2): between
    which values a bin's mean error is estimated to lie, which is no guarantee for a single error.

    >>> binning = QuantileBinning(n_bins=2).fit([[0.1], [0.2], [0.6]], [1.0, 2.0, 5.0])
    >>> binning.transform([[0.2], [0.3]]).tolist()
    [[1], [2]]
    >>> binning.error_bounds_.tolist()
    [[[0.0, 2.0], [2.0, inf]]]
    """

    def __init__(self, n_bins: int = 5) -> None:
        self.n_bins = n_bins

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        """`y` holds the errors: one for each row of `X`, or for each cell. Non-finite pairs are left out."""
        check_scalar(self.n_bins, "n_bins", (int, np.integer), min_val=2)
        checks = (_NUMBERS, _NUMBERS | {"ensure_2d": False})
        uncertainties, errors = validate_data(self, X, y, validate_separately=checks)
        rows = len(uncertainties)
        if errors.shape not in ((rows,), (rows, 1), uncertainties.shape):
            raise ValueError(f"y has the shape {errors.shape}; it needs {(rows,)} or {uncertainties.shape}")
        errors = np.broadcast_to(errors.reshape(rows, -1), uncertainties.shape)
        self._bins = [self._fit_column(*each) for each in enumerate(np.stack([uncertainties.T, errors.T], 1))]
        self.thresholds_ = np.array([each.thresholds for each in self._bins])
        edges = np.array([(0, *each.errors_at_thresholds, np.inf) for each in self._bins])
        self.error_bounds_ = np.stack([edges[:, :-1], edges[:, 1:]], axis=-1)
        return self

    def transform(self, X: ArrayLike) -> Integers:  # noqa: N803
        """A value on a threshold goes to the lower bin, and a non-finite one to the top."""
        check_is_fitted(self)
        columns = validate_data(self, X, reset=False, **_NUMBERS).T
        return np.column_stack([bins.assign(own) for bins, own in zip(self._bins, columns, strict=True)])

    def _fit_column(self, column: int, pairs: Floats) -> QuantileBins:
        uncertainties, errors = pairs[:, np.isfinite(pairs).all(axis=0)]
        if len(errors) < self.n_bins:
            raise ValueError(f"column {column} has {len(errors)} samples, too few for {self.n_bins} bins")
        return QuantileBins.fit(uncertainties, errors, self.n_bins)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags
