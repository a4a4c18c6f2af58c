import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from mrbfa.sklearn import BooleanFactorAnalysis

X = np.random.default_rng(0).random((60, 6)) < 0.4

# The checks feed real numbers, which `at_least` makes Boolean. One needs GPU-style arrays.
CHECKS = [
    pytest.param(estimator, check, id=check.func.__name__)
    for estimator, check in estimator_checks_generator(BooleanFactorAnalysis(at_least=0.5))
    if "array_api" not in check.func.__name__
]


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["grecond", "minimal"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_inverse_transform_round_trip(method, kind):
    model = BooleanFactorAnalysis(method)
    membership = model.fit_transform(kind(X))
    assert sparse.issparse(membership) == (kind is not np.asarray)
    assert (sparse.csr_array(membership) != model.factorization_.extents).nnz == 0
    assert (sparse.csr_array(model.inverse_transform(membership)).toarray() == X).all()


def test_transform_assigns_factors_whose_intent_the_row_contains():
    model = BooleanFactorAnalysis().fit([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert model.transform([[1, 0, 1], [1, 1, 1]]).tolist() == [[False, True], [True, True]]


def test_pipeline_with_feature_names():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    steps = BooleanFactorAnalysis("minimal").set_output(transform="pandas"), LogisticRegression()
    pipeline = make_pipeline(*steps).fit(frame, X[:, 0])
    assert pipeline.score(frame, X[:, 0]) == 1
    assert list(steps[0].feature_names_in_) == list(steps[0].factorization_.attributes)
    assert list(steps[1].feature_names_in_) == list(steps[0].get_feature_names_out())


def test_invalid_value_error_names_cell():
    with pytest.raises(ValueError, match="row 0, column 1 holds nan"):
        BooleanFactorAnalysis().fit([[1, np.nan]])
