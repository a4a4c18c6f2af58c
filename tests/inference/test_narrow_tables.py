"""Narrow tables with no id column are told from pair lists."""

import random
from itertools import product

import pytest

from tests.inference.support import create_draft, make_names, make_rows

RNG = random.Random(0)
DESIGN = list(product(make_names("s", 8), ["placebo", "low", "high"]))


def sample_measurement(mean, deviation):
    return lambda _: round(RNG.gauss(mean, deviation))


RECORD_TABLES = {
    "category and integer": make_rows(60, feed=["a", "b", "c"], gain=sample_measurement(200, 25)),
    "integer and category": make_rows(60, days=sample_measurement(300, 90), organ=list("abcde")),
    "two integers": make_rows(90, left=sample_measurement(60, 6), right=sample_measurement(40, 6)),
    "rounded": make_rows(30, batch=list("ABCDEF"), grams=range(1440, 1640, 5)),
    "experiment": [
        ["subject", "dose", "pulse"],
        *([*row, RNG.randint(50, 99)] for row in DESIGN),
    ],
    "rare names": make_rows(
        200,
        region=make_names("r", 20),
        town=make_names("t", 300),
        income=sample_measurement(4000, 900),
        lifespan=lambda i: 70 + i % 97 / 10,
    ),
    "x and y": make_rows(40, x=lambda i: i % 17 / 4, y=lambda i: i % 13 / 4, kind=["a", "b"]),
}


@pytest.mark.parametrize("name", RECORD_TABLES)
def test_records_keep_their_last_column(tmp_path, name):
    rows = RECORD_TABLES[name]
    draft = create_draft(tmp_path, t=rows)
    assert (draft.tables["t"]["layout"], draft.contexts["t"].shape[0]) == ("records", len(rows) - 1)
    assert rows[0][-1] in draft.tables["t"]["columns"]


@pytest.mark.parametrize("has_repeats", [False, True])
@pytest.mark.parametrize(
    "ids", [range(1, 31), range(2003, 2060, 2), range(237, 267), RNG.sample(range(9999), 30)]
)
def test_integer_ids_under_unfamiliar_headings_are_pairs(tmp_path, ids, has_repeats):
    rng = random.Random(0)
    pairs = rng.sample(list(product(ids, ids)), 200)
    rows = [["kunde", "ware"], *pairs, *pairs[: 20 * has_repeats]]
    assert create_draft(tmp_path, t=rows).contexts["t"].ones == 200


def test_complete_list_with_zeros_is_pairs(tmp_path):
    rows = [["ort", "art", "anzahl"], *([*row, index % 4] for index, row in enumerate(DESIGN))]
    assert create_draft(tmp_path, t=rows).contexts["t"].ones == 18
