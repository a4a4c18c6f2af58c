"""`method: approximate` through `mrbfa.factorize` and the scikit-learn estimator."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import mrbfa
from benchmarks.noisy_tables import plant_factors


def make_values():
    values = plant_factors(0, 0.03, (150, 40), 2).values.astype(float)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    return values


def convert_values(values, kind):
    import pandas as pd
    import polars as pl

    return {
        "sparse": lambda: csr_array(values),
        "masked": lambda: np.ma.masked_invalid(values),
        "pandas": lambda: pd.DataFrame(values).astype("boolean"),
        "polars": lambda: pl.DataFrame(values).fill_nan(None).cast(pl.Boolean),
    }[kind]()


@pytest.mark.parametrize("kind", ["sparse", "masked", "pandas", "polars"])
def test_missing_values_are_unknown_cells(kind):
    values = make_values()
    expected = mrbfa.factorize(values, method="approximate", effort=0.01)
    factors = mrbfa.factorize(convert_values(values, kind), method="approximate", effort=0.01)
    assert (len(factors), factors.unknown) == (2, np.isnan(values).sum())
    assert (factors.extents != expected.extents).nnz == 0


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"objective": "errors"}, "missing_key"),
        ({"false_positive_cost": 2}, "unused_key"),
        ({"coverage": 0.9}, "unused_key"),
        ({"method": "grecond", "objective": "errors"}, "unused_key"),
        ({"grades": [0, 1, 2]}, "setting_unsupported_with_grades"),
    ],
)
def test_unsupported_combinations_are_errors(settings, code):
    with pytest.raises(mrbfa.MrbfaError) as caught:
        mrbfa.factorize(np.eye(3), **{"method": "approximate"} | settings)
    assert caught.value.codes == [code]


@pytest.mark.slow
@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_estimator_transforms_its_own_data_to_its_own_extents(convert):
    from mrbfa.sklearn import BooleanFactorAnalysis

    ratings = 5 * make_values()
    estimator = BooleanFactorAnalysis("approximate", at_least=4, effort=0.01)
    memberships = csr_array(estimator.fit_transform(convert(ratings)))
    assert (estimator.n_components_, estimator.factorization_.unknown) == (
        2,
        np.isnan(ratings).sum(),
    )
    assert (memberships != estimator.factorization_.extents).nnz == 0
