"""`method: approximate` on large tables: its errors beside the peers', and its scale.

    python -m benchmarks.large_approximate [TABLE:FACTORS | scale ...]

NMF is scikit-learn's, followed by a search for two thresholds. FPMsBMF is restarted for as long as
mrbfa took, and PyBMF's Asso and PaNDa run on chess only, to keep the run short.
Each of the two runs if it can be imported from the directories in MRBFA_PEERS.
"""

import contextlib
import io
import os
import resource
import sys
import time
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import count, product

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from benchmarks.common import measure_seconds
from benchmarks.noisy_tables import compute_jaccard, plant_sparse_factors
from benchmarks.rank_k import count_errors
from benchmarks.tables import load_table
from mrbfa.factors.approximate.method import factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

CASES = "chess:10 mushroom:10 mushroom:30 dna:20 advertisement:20 customer:10 americas_small:20"
CASES += " americas_large:20 scale"


def run_nmf(context, factor_count):
    from sklearn.decomposition import NMF

    model = NMF(factor_count, init="nndsvd", random_state=0)
    weights = model.fit_transform(context.incidence.astype(float))
    scales = model.components_.max(axis=1) + 1e-12
    weights, components = weights * scales, model.components_ / scales[:, None]
    return min(
        (csr_array(weights > left) @ csr_array(components > right) != context.incidence).nnz
        for left, right in product(np.arange(2, 8) / 10, np.arange(2, 7) / 10)
    )


def run_fpmsbmf(context, factor_count, seconds):
    import FPMsBMF

    matrix, start = FPMsBMF.BitMatrix.from_numpy(context.incidence.toarray()), time.perf_counter()
    method, errors = "zeta" if factor_count <= 10 else "greedy-ls", context.ones
    for seed in count():
        errors = min(errors, FPMsBMF.ao_bmf(matrix, factor_count, method, seed=seed).error)
        if time.perf_counter() - start > seconds:
            break
    return errors


def run_pybmf(context, factor_count, name):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        from PyBMF import models

        model = getattr(models, name)(k=factor_count, **{"tau": 0.8} if name == "Asso" else {})
        model.show_matrix = lambda *_, **__: None  # Asso would save a figure
        options = {"show_logs": False, "save_model": False, "show_result": False}
        model.fit(csr_matrix(context.incidence, dtype=float), task="reconstruction", **options)
    return (csr_array(model.U @ model.V.T > 0) != context.incidence).nnz


def measure_errors(name, factor_count):
    context = load_table(name)
    settings = FactorizeSettings(objective="errors", max_factors=factor_count)
    seconds, factors = measure_seconds(partial(factorize_approximate, context, settings))
    nmf_seconds, nmf_errors = measure_seconds(partial(run_nmf, context, factor_count))
    others = {}
    if find_spec("FPMsBMF") and factor_count <= 26:  # it refuses more than 26
        others["FPMsBMF"] = run_fpmsbmf(context, factor_count, seconds)
    if find_spec("PyBMF") and name == "chess":
        others |= {peer: run_pybmf(context, factor_count, peer) for peer in ("Asso", "Panda")}
    cells = [name, factor_count, f"{count_errors(factors):,}", f"{nmf_errors:,}"]
    cells += [", ".join(f"{peer} {errors:,}" for peer, errors in others.items())]
    cells += [f"{seconds:.2g}", f"{seconds / nmf_seconds:.1f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure_scale():
    context, intents = plant_sparse_factors(0)
    seconds, factors = measure_seconds(partial(factorize_approximate, context, FactorizeSettings()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"\n100,000 × 1,000 with 30 planted factors and {context.ones:,} ones: {len(factors)} "
        f"factors, Jaccard {compute_jaccard(intents, factors.intents.toarray()):.3f}, "
        f"{seconds:.1f} s, at most {peak:.2f} GB."
    )


def main():
    sys.path += filter(None, os.environ.get("MRBFA_PEERS", "").split(os.pathsep))
    warnings.simplefilter("ignore")
    for options in ({}, {"objective": "errors", "max_factors": 3}):
        factorize_approximate(load_table("zoo"), FactorizeSettings(effort=0.02, **options))
    run_nmf(load_table("zoo"), 2)
    print("| Table | Factors | Errors | NMF | Other peers | Seconds | Times NMF's time |")
    print("| --- | ---: | ---: | ---: | --- | ---: | ---: |")
    for case in sys.argv[1:] or CASES.split():
        name, _, factor_count = case.partition(":")
        if name == "scale":
            measure_scale()
        else:
            measure_errors(name, int(factor_count))


if __name__ == "__main__":
    main()
