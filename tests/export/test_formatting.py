"""The fast formatters give what formatting each value by itself gives."""

import csv
import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import mrbfa
from mrbfa.export import columns
from mrbfa.export.columns import MatrixRows, make_frame, make_text_column
from mrbfa.export.csv_writer import write_csv
from mrbfa.export.serialization import write_results
from tests.support import make_inline_spec

TEXTS = st.lists(
    st.sampled_from(["a", "é", '"', ",", "\n", "\r", "\0", "=", "over 8 bytes"]), max_size=4
)
TEXTS = TEXTS.map("".join)
NEAR_TIES = st.builds(
    lambda digits, exponent: float(f"{digits}5e{exponent}"),
    st.integers(999, 9999),
    st.integers(-30, 5),
)


@given(st.lists(st.floats() | NEAR_TIES | st.floats(0, 100), max_size=20))
def test_measure_column_equals_decimal_rounding(values):
    actual = columns.make_measure_column(np.array(values)).to_list()
    assert list(map(repr, actual)) == [repr(columns.round_measure(value)) for value in values]


def encode_batches(batches):
    sheet = SimpleNamespace(header=("header",), iterate_batches=lambda _: batches)
    write_csv(sheet, None, stream := io.BytesIO())
    return stream.getvalue()


@settings(max_examples=40)
@given(st.lists(TEXTS, max_size=50), st.lists(TEXTS, min_size=2, max_size=3), st.integers(0, 99))
def test_matrix_rows_equal_the_same_rows_as_frames(monkeypatch, names, grades, seed):
    monkeypatch.setattr(columns, "MIN_JOINED_ENTRIES", 0)
    monkeypatch.setattr(columns, "MIN_JOINED_ROW_SIZE", 0)
    monkeypatch.setattr(columns, "BATCH_ROWS", 40)
    levels = np.random.default_rng(seed).integers(len(grades), size=(2, len(names)), dtype=np.uint8)
    rows = MatrixRows(
        csr_array(levels),
        make_frame(make_text_column(["t.1", '"t.2']), "object"),
        make_frame(make_text_column(names), make_text_column(name or None for name in names)),
        make_frame(make_text_column(grades)),
    )
    data = encode_batches([rows])
    assert data == encode_batches(columns.convert_to_frames(rows))
    assert len(list(csv.reader(io.StringIO(data.decode())))) == 1 + rows.matrix.nnz


@pytest.mark.parametrize("min_entries", [0, 10**9])
def test_extents_keep_names_that_resemble_json(monkeypatch, min_entries):
    monkeypatch.setattr(columns, "MIN_JOINED_ENTRIES", min_entries)
    monkeypatch.setattr(columns, "MIN_JOINED_ROW_SIZE", 0)
    names = ['a",', '"extent":[]', "b,\nc", "\\", "é", "]"]
    spec = make_inline_spec({name: ['"extent":[]'] for name in names})
    write_results(mrbfa.run(spec).analysis, stream := io.BytesIO())
    [table] = json.loads(stream.getvalue())["tables"].values()
    assert [(f["extent"], f["intent"]) for f in table["factors"]] == [(names, ['"extent":[]'])]
