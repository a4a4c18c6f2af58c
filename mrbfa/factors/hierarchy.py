"""The hierarchy of factors: one inherits from another if it has all of its attributes, and more."""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.factors.assignment import match_subsets


def find_parents(intents: csr_array) -> csr_array:
    """Return the Boolean (k, k) matrix whose row i has the parents of factor i of `intents`.

    It is the transitive reduction of the strict inclusion of the (k, m) intents.
    """
    ancestors, sizes = match_subsets(intents, intents), np.diff(intents.indptr)
    ancestors.data = sizes[ancestors.indices] < np.repeat(sizes, np.diff(ancestors.indptr))
    ancestors.eliminate_zeros()
    return (ancestors > ancestors @ ancestors).sorted_indices()
