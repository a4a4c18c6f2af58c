"""The compiled reader gives exactly the result of `csv.reader`, or defers to it."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mrbfa.core.errors import MrbfaError
from mrbfa.sources import names
from mrbfa.sources.loading import read_table
from mrbfa.sources.readers.formats import delimited
from mrbfa.sources.tokenizer import columns
from mrbfa.sources.tokenizer.columns import tokenize_rows
from mrbfa.spec.model import TableSpec

pytestmark = pytest.mark.slow

TOKENS = ["a", "é", "longer than a key", '"', '""', '"x,\r\ny"', ",", ",", " ", "\n", "\r", "\r\n"]


def read_with_csv(text, delimiter, has_quoting):
    """Return each row with the line on which it starts, or None for a quoting error."""
    quoting = csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    rows, line = [], 1
    try:
        for row in reader:
            rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error:
        return None
    return rows


def list_texts(column):
    assert column.values == tuple(dict.fromkeys(column.values[code] for code in column.codes))
    return [column.values[code] for code in column.codes]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(TOKENS), max_size=14).map("".join),
    st.sampled_from(", "),
    st.booleans(),
    st.integers(0, 4),
)
@example('"a","b""c"\r\r\n a,"a"', ",", True, 2)
def test_rows_equal_those_of_csv_reader(monkeypatch, text, delimiter, has_quoting, width):
    monkeypatch.setattr(columns, "CHUNK_CELLS", 4 if width else 16)
    monkeypatch.setattr(columns, "MIN_CHUNK_ROWS", 2)
    expected = read_with_csv(text, delimiter, has_quoting)
    actual = tokenize_rows(text.encode(), 1, delimiter, width, has_quoting=has_quoting)
    if actual is None:
        assert expected is None or any(len(row) > (width or 16) for _, row in expected)
        return
    assert actual.line_numbers.tolist() == [line for line, _ in expected]
    rows = [row for _, row in expected]
    assert actual.cell_counts.tolist() == list(map(len, rows))
    if width:
        assert not any(cell for row in rows for cell in row[width:])
        padded = [(row + [""] * width)[:width] for row in rows]
        assert list(map(list, zip(*map(list_texts, actual.columns), strict=True))) == padded
    else:
        assert list_texts(actual.columns[0]) == [cell for row in rows for cell in row]


@pytest.mark.parametrize("prefix", ["", "a long common prefix "])
def test_many_distinct_values_survive_table_growth(prefix):
    texts = [
        f"{prefix}{number}" for number in np.random.default_rng(0).integers(9**5, size=200_000)
    ]
    [column] = tokenize_rows("\n".join(texts).encode(), 1, ",", 1).columns
    assert list_texts(column) == texts


def load_outcome(layout):
    """Return everything that later steps use of t.csv, or else its errors."""
    try:
        loaded = read_table(TableSpec.parse({"file": "t.csv", "layout": layout}), Path())
    except MrbfaError as error:
        return error.problems
    context = loaded.context
    return context.objects, context.attributes, context.incidence.toarray().tolist(), loaded.ledger


ROWS = [
    "u1,tent",
    "new, map ",
    '"a,b","x\ny"',
    "",
    "u2",
    "# note",
    "#tag",
    "Source: x",
    "a,b,c",
    '"',
]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(ROWS), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["pairs", "baskets"]),
)
def test_file_gives_the_same_table_or_error_with_either_reader(monkeypatch, rows, newline, layout):
    head = ["user,item", '"two\nlines",map', *(f"u{i % 9},g{i % 7}" for i in range(300))]
    Path("t.csv").write_text(newline.join(head + rows), newline="")
    outcomes = []
    for min_bytes in (0, 10**9):
        monkeypatch.setattr(delimited, "MIN_TOKENIZED_BYTES", min_bytes)
        outcomes.append(load_outcome(layout))
    assert outcomes[0] == outcomes[1]


NAME_LISTS = st.lists(st.text("aAé\0 ", max_size=10), unique=True, max_size=8).map(tuple)


@given(NAME_LISTS, NAME_LISTS)
def test_names_match_alike_with_either_index(monkeypatch, left, right):
    results = []
    for min_count in (0, 10**9):
        monkeypatch.setattr(names, "_MIN_INTERNED_NAMES", min_count)
        results.append(names.match_names(left, right).tolist())
    assert results[0] == results[1]
