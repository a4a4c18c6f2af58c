"""Wald's sequential test of an error rate of 5% against one of 10%."""

from itertools import count
from math import log

ACCEPT, REJECT = log(0.05), log(100)  # accepts a rate of 10% at most 5 times in 100


def is_calibrated(has_error):
    """Call `has_error(seed)` for seeds from 0 until one of the two rates is established."""
    log_ratio, seeds = 0.0, count()
    while ACCEPT < log_ratio < REJECT:
        log_ratio += log(0.10 / 0.05) if has_error(next(seeds)) else log(0.90 / 0.95)
    return log_ratio < 0
