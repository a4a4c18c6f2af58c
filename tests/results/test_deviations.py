"""Deviations and profiles against dense references."""

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array

import mrbfa
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.known_cells import KnownCells
from mrbfa.results import deviations, model
from mrbfa.results.profiles import iterate_profiles
from tests.support import make_inline_spec

OBJECTS, ATTRIBUTES = tuple(map(str, range(30))), tuple(map(str, range(9)))


def make_case(seed, steps=1, unknown_share=0, logic="lukasiewicz"):
    random = np.random.default_rng(seed)
    values, extents, intents = (
        random.integers(1, steps + 1, shape) * (random.random(shape) < 0.4)
        for shape in ((30, 9), (30, 4), (4, 9))
    )
    is_known = random.random(values.shape) >= unknown_share
    values, dtype = values * is_known, bool if steps == 1 else np.uint8
    known = KnownCells.from_cells(csr_array(is_known), are_unknown=False) if unknown_share else None
    grades = tuple(map(str, range(steps + 1))) if steps > 1 else ()
    context = Context(OBJECTS, ATTRIBUTES, csr_array(values.astype(dtype)), grades, known)
    matrices = csc_array(extents.astype(dtype)), csr_array(intents.astype(dtype))
    factors = Factorization(
        OBJECTS, ATTRIBUTES, *matrices, np.zeros(4, int), context.ones,
        steps=steps, logic=logic, is_exact=steps > 1,
    )  # fmt: skip
    return context, factors, values, is_known


def list_deviations(context, factors):
    cells = deviations.find_deviations(context, factors)
    kinds = [deviations.DEVIATION_KINDS[kind] for kind in cells.kinds]
    return list(zip(cells.objects, cells.attributes, kinds, cells.factors, strict=True))


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    monkeypatch.setattr(deviations, "_BLOCK_CELLS", 60)
    monkeypatch.setattr(deviations, "_LOOKUP_BATCH", 7)


@pytest.mark.parametrize("unknown_share", [0, 0.2, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_boolean_deviations_match_reference(seed, unknown_share):
    context, factors, values, is_known = make_case(seed, unknown_share=unknown_share)
    covers = factors.extents.toarray()[:, :, None] & factors.intents.toarray()
    expected = []
    for row, column in np.ndindex(values.shape):
        covering = np.flatnonzero(covers[row, :, column])
        if values[row, column] and not len(covering):
            expected.append((row, column, "unexplained", -1))
        elif len(covering) and not values[row, column]:
            kind = "absent" if is_known[row, column] else "predicted"
            expected.append((row, column, kind, covering[0]))
    assert list_deviations(context, factors) == expected


@pytest.mark.parametrize("logic", ["lukasiewicz", "goedel"])
def test_graded_deviations_match_reference(logic):
    context, factors, values, _ = make_case(0, steps=4, logic=logic)
    left, right = factors.extents.toarray()[:, :, None].astype(int), factors.intents.toarray()
    levels = np.minimum(left, right) if logic == "goedel" else np.maximum(left + right - 4, 0)
    expected = [(*cell, "unexplained", -1) for cell in np.argwhere(levels.max(axis=1) < values)]
    assert list_deviations(context, factors) == expected


def test_early_stop_lists_unexplained_cells_up_to_a_stated_limit(monkeypatch):
    spec = make_inline_spec(
        {f"o{i}": [f"a{i % 4}"] for i in range(8)}, factorize={"max_factors": 1}
    )
    assert len(mrbfa.run(spec).analysis.tables["t"].deviations) == 6
    for module in (deviations, model):
        monkeypatch.setattr(module, "MAX_DEVIATIONS", 5)
    table = mrbfa.run(spec).analysis.tables["t"]
    assert len(table.deviations) == 5
    assert "deviations_truncated" in [diagnostic.code for diagnostic in table.diagnostics]


@pytest.mark.parametrize(("steps", "unknown_share"), [(1, 0), (1, 0.2), (1, 0.8), (4, 0)])
def test_profiles_match_reference(steps, unknown_share):
    context, factors, values, is_known = make_case(0, steps, unknown_share)
    shares = np.ma.masked_array(values / steps, ~is_known)
    for factor, profile in enumerate(iterate_profiles(context, factors, range(4))):
        is_member = factors.extents.toarray()[:, factor] > 0
        expected = [shares[rows].mean(axis=0).filled(np.nan) for rows in (is_member, ~is_member)]
        np.testing.assert_allclose(profile, expected)
