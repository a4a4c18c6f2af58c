"""The description length of a table under its leading exact factors."""

from math import lgamma, log
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mrbfa.core.arrays import FloatArray

if TYPE_CHECKING:
    from mrbfa.core.factorization import Factorization

# Description lengths this close are a tie: the difference is rounding in the logarithms.
_TIE_BITS = 1e-6
_log_gamma = np.vectorize(lgamma, [np.float64])  # scipy.special is slow to import


def select_factor_count_by_description_length(factors: Factorization, max_count: int) -> int:
    """Return how many leading `factors`, up to `max_count`, describe the table in the fewest bits.

    The smallest count wins a tie.
    """
    object_count, attribute_count = len(factors.objects), len(factors.attributes)
    factor_bits = compute_subset_bits(object_count, np.diff(factors.extents.indptr))
    factor_bits += compute_subset_bits(attribute_count, np.diff(factors.intents.indptr))
    covered = np.cumsum(np.append(0, factors.gains[:max_count]))
    bits = np.cumsum(np.append(0, factor_bits[:max_count]))
    bits += compute_subset_bits(object_count * attribute_count - covered, factors.ones - covered)
    return int(np.argmax(bits <= bits.min() + _TIE_BITS))


def compute_subset_bits(set_size: ArrayLike, subset_size: ArrayLike) -> FloatArray:
    """Return the bits that encode a subset of `subset_size` among `set_size`, element by element.

    They encode its size, and then which subset of that size it is.
    """
    n, k = np.asarray(set_size, np.float64), np.asarray(subset_size, np.float64)
    log_binomial = _log_gamma(n + 1) - _log_gamma(k + 1) - _log_gamma(n - k + 1)
    return np.asarray(np.log2(n + 1) + log_binomial / log(2))
