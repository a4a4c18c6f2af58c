"""Four significant digits, so that the last bits of a float never decide a rank or a link."""

import numpy as np

from mrbfa.core.arrays import FloatArray

DIGITS = 4
# A value that should be an exact tie, such as 1/32, rounds up whatever its last bit is.
HALF = 0.5 + 1e-7


def round_values(values: FloatArray) -> FloatArray:
    """Return the non-negative `values` rounded to DIGITS significant digits."""
    magnitudes = np.log10(values, out=np.zeros(values.shape), where=values > 0)
    decimals = DIGITS - 1 - np.floor(magnitudes)
    multiplier, divisor = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return np.asarray(np.floor(values * multiplier / divisor + HALF) * divisor / multiplier)


def round_log_values(logs: FloatArray) -> FloatArray:
    """Return log(round_values(exp(`logs`))), also where exp(`logs`) would underflow."""
    exponents = np.floor(logs / np.log(10))
    digits = np.floor(np.exp(logs - (exponents - DIGITS + 1) * np.log(10)) + HALF)
    has_carry = digits == 10**DIGITS
    mantissas = np.where(has_carry, 1, digits / 10 ** (DIGITS - 1))
    return np.asarray(np.log(mantissas) + (exponents + has_carry) * np.log(10))
