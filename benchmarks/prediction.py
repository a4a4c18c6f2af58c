"""Predicting hidden cells: `method: approximate` beside NMF and a latent class model.

    python -m benchmarks.prediction

A fifth of the known cells is hidden. All three ignore unknown cells. The peers are fitted with 5,
10 and 25 components, and each is credited with its best result. A cell shows the percentage of
wrong predictions, and the mean squared error of the probabilities.
"""

import numpy as np

from benchmarks.noisy_tables import make_company, make_context, plant_factors
from benchmarks.rank_k import load_rank_k
from benchmarks.tables import load_table
from mrbfa.factors.approximate.assignment import predict_cells
from mrbfa.factors.approximate.method import factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

COMPONENT_COUNTS = (5, 10, 25)
ITERATIONS = 150


def predict_by_nmf(ones, known, count, generator):
    """Lee and Seung's multiplicative updates, on the known cells."""
    left, right = generator.random((len(ones), count)), generator.random((count, ones.shape[1]))
    for _ in range(ITERATIONS):
        left *= ones @ right.T / ((known * (left @ right)) @ right.T + 1e-9)
        right *= left.T @ ones / (left.T @ (known * (left @ right)) + 1e-9)
    return np.minimum(left @ right, 1)


def predict_by_latent_classes(ones, known, count, generator):
    """A mixture of independent Bernoulli variables, fitted by expectation maximization."""
    posterior = generator.dirichlet(np.ones(count), len(ones))
    for _ in range(ITERATIONS):
        rates = (posterior.T @ ones + 0.1) / (posterior.T @ known + 0.2)
        scores = ones @ np.log(rates).T + (known - ones) @ np.log1p(-rates).T
        scores += np.log(posterior.mean(axis=0) + 1e-12)
        posterior = np.exp(scores - scores.max(axis=1, keepdims=True))
        posterior /= posterior.sum(axis=1, keepdims=True)
    return posterior @ rates


def format_scores(expected, predictions):
    errors = min(np.mean((item > 0.5) != expected) for item in predictions)
    squares = min(np.mean((item - expected) ** 2) for item in predictions)
    return f"{errors:.2%}, {squares:.4f}"


def measure_table(name, context):
    generator, values = np.random.default_rng(0), context.incidence.toarray()
    is_known = context.known.known_matrix.toarray() if context.known else np.ones_like(values)
    is_hidden = is_known & (generator.random(values.shape) < 0.2)
    is_known &= ~is_hidden
    training = make_context(values, ~is_known)
    factors = factorize_approximate(training, FactorizeSettings(method="approximate"))
    ours = predict_cells(training, factors, *np.nonzero(is_hidden))
    cells = [name, str(len(factors)), format_scores(values[is_hidden], [ours])]
    arrays = (values & is_known).astype(float), is_known.astype(float)
    for predict in (predict_by_nmf, predict_by_latent_classes):
        predictions = [predict(*arrays, count, generator)[is_hidden] for count in COMPONENT_COUNTS]
        cells.append(format_scores(values[is_hidden], predictions))
    print("|", " | ".join(cells), "|", flush=True)


def main():
    print("| Table | Factors | `approximate` | NMF | Latent classes |")
    print("| --- | ---: | ---: | ---: | ---: |")
    measure_table("planted, 15% flipped", make_context(plant_factors(100, 0.15).values))
    measure_table("company", make_context(make_company(100).values))
    for name in ("votes", "tumor", "heart"):
        measure_table(name, load_rank_k(name))
    for name in ("paleo", "firewall1"):
        measure_table(name, load_table(name))


if __name__ == "__main__":
    main()
