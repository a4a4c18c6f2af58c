"""Boolean factor analysis as a scikit-learn transformer. It needs the `sklearn` extra."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mrbfa.api import factorize
from mrbfa.core.errors import make_error
from mrbfa.factors.registry import METHODS
from mrbfa.factors.stored import assign_to_factors
from mrbfa.sources.in_memory import make_context


class BooleanFactorAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Describes each row of a table of 0 and 1 by the factors that it has.

    A row has a factor if it has all of that factor's attributes. `method="minimal"` leaves out
    those that its others imply. With `method="approximate"` it has the factors that describe it
    best, and NaN is an unknown cell. The parameters are those of
    `mrbfa.factorize`, and `at_least` makes numbers count as 1 from that value up. After `fit`,
    `components_` is the sparse Boolean matrix of factors by features, `n_components_` their
    number, and `factorization_` the whole `mrbfa.Factorization`. Sparse input gives sparse output.
    """

    def __init__(
        self,
        method: str = "grecond",
        *,
        coverage: float | str = 1,
        max_factors: int | None = None,
        min_objects: int = 1,
        objective: str = "description_length",
        false_positive_cost: float = 1,
        max_attributes: int | None = None,
        max_factors_per_object: int | None = None,
        exclusive: Sequence[Sequence[str]] = (),
        factors: Sequence[Sequence[str]] = (),
        effort: float = 1,
        at_least: float | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.coverage = coverage
        self.max_factors = max_factors
        self.min_objects = min_objects
        self.objective = objective
        self.false_positive_cost = false_positive_cost
        self.max_attributes = max_attributes
        self.max_factors_per_object = max_factors_per_object
        self.exclusive = exclusive
        self.factors = factors
        self.effort = effort
        self.at_least = at_least
        self.seed = seed

    def fit(self, X: Any, y: object = None) -> Self:
        """Factorize `X`, of shape (objects, attributes), and return self. `y` is ignored."""
        settings = {key: value for key, value in self.get_params().items() if key != "at_least"}
        self.factorization_ = factorize(self._validate_input(X, reset=True), **settings)
        self.components_ = self.factorization_.intents
        self.n_components_ = self._n_features_out = len(self.factorization_)
        return self

    def transform(self, X: Any) -> Any:
        """Return the Boolean (objects, factors) membership of `X`, (objects, attributes)."""
        check_is_fitted(self)
        rows = make_context(self._validate_input(X, reset=False), allow_unknown=self._allows_nan())
        membership = assign_to_factors(rows, self.factorization_).tocsr()
        return membership if issparse(X) else membership.toarray()

    def inverse_transform(self, X: Any) -> Any:
        """Return the Boolean product of `X`, of shape (objects, factors), and `components_`."""
        check_is_fitted(self)
        membership = make_context(X).incidence
        if membership.shape[1] != self.n_components_:
            raise make_error(
                "factor_count_mismatch",
                f"X has {membership.shape[1]} columns, but the model has {self.n_components_} "
                "factors. Pass the output of `transform`.",
            )
        rows = membership @ self.components_
        return rows if issparse(X) else rows.toarray()

    def _validate_input(self, X: Any, reset: bool) -> Any:
        has_threshold = self.at_least is not None
        finite = has_threshold and ("allow-nan" if self._allows_nan() else True)
        validated = validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite
        )
        if has_threshold:
            ones, is_unknown = validated >= self.at_least, validated != validated
            if not is_unknown.sum():
                return ones
            if issparse(validated):
                return csr_array(ones, dtype=np.float32) + is_unknown * np.float32(np.nan)
            return np.where(is_unknown, np.nan, ones)
        # A frame is passed unchanged, so that its labels are kept and an error names the cell.
        return X if hasattr(X, "columns") else validated

    def _allows_nan(self) -> bool:
        return any(
            name == self.method and entry.supports_unknown for name, entry in METHODS.items()
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._allows_nan()
        tags.transformer_tags.preserves_dtype = []
        return tags
