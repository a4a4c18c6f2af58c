"""Any input gives a sound Context or a message. MRBFA_FUZZ sets the number of examples."""

import gzip
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse import csc_array

from mrbfa.core.errors import MrbfaError
from mrbfa.core.redaction import redact_location
from mrbfa.narrative.ledger import describe_ledger_entry
from mrbfa.sources.readers.databases.address import parse_address
from tests.sources import support
from tests.sources.support import (
    PEOPLE,
    XLS,
    load_table,
    make_mat,
    make_ods,
    make_parquet,
    make_zip,
    read_zip,
    write_file,
)

pytestmark = pytest.mark.slow

fuzz = settings(max_examples=int(os.environ.get("MRBFA_FUZZ", 60)))

TOKENS = [*',;\t|"\r\n x.X#-019', "é", "\ufeff", "\0", "sep=", "# ", "9" * 12, "\x85", "%"]
FRAGMENTS = st.sampled_from([sign.encode() for sign in TOKENS]) | st.binary(max_size=4)
RECORDS = {"layout": "records", "columns": {"paid": "flag", "score": "nominal"}}
CSV = b'Title\n\nid,a,b\nAnn,x,\n"Lee, B",1,0\n'
MTX = b"%%MatrixMarket matrix "
SAMPLES = {
    "cross.csv": (CSV, {}),
    "pairs.csv": (CSV, {"layout": "pairs"}),
    "baskets.csv": (CSV, {"layout": "baskets"}),
    "t.csv.gz": (gzip.compress(CSV, mtime=0), {}),
    "t.dat": (b"1 2 3\n\n2 10\n", {}),
    "t.cxt": (b"B\n\n2\n2\n\nAnn\nBob\na\nb\nX.\n.X\n", {}),
    "t.rcft": (b"FormalContext c\nalgo fca\n||a|b|\n|Ann|x||\n|Bob||x|\n", {}),
    "sparse.mtx": (MTX + b"coordinate real symmetric\n3 3 2\n2 1 1\n3 3 1.0\n", {}),
    "dense.mtx": (MTX + b"array integer general\n2 2\n1\n0\n0\n1\n", {}),
    "skew.mtx": (MTX + b"array integer skew-symmetric\n2 2\n1\n", {"at_least": 1}),
    "dense.mat": (make_mat(M=np.eye(2), note="a", cell=np.array([1, "a"], object)), {}),
    "sparse.mat": (make_mat(M=csc_array(np.eye(2))), {}),
    "packed.mat": (make_mat(True, M=np.eye(2)), {}),
    "t.xls": (XLS, RECORDS),
    "t.parquet": (make_parquet(id=["Ann", "Bob"], paid=[True, None], score=[0.5, 2]), RECORDS),
}


@st.composite
def corrupt_bytes(draw, data):
    rng = draw(st.randoms(use_true_random=True))
    for fragment in draw(st.lists(FRAGMENTS, min_size=1, max_size=4)):
        offset = rng.randint(0, len(data))
        removed_length = rng.choice([len(fragment)] * 8 + [0, 0, 5, len(data)])
        data = data[:offset] + fragment + data[offset + removed_length :]
    return data


def assert_valid_or_rejected(**keys):
    try:
        loaded = load_table(**keys)
    except MrbfaError as error:
        assert str(error)
        return
    context = loaded.context
    context.incidence.check_format()
    assert context.incidence.shape == context.shape
    assert context.incidence.data.all()
    for names in (context.objects, context.attributes):
        assert len(set(names)) == len(names)
        assert all(names)
    assert all(map(describe_ledger_entry, loaded.ledger.entries))


@pytest.mark.parametrize("name", SAMPLES)
def test_unmodified_samples_load(name):
    data, keys = SAMPLES[name]
    assert load_table(file=write_file(name, data), **keys).context.ones


@pytest.mark.parametrize("name", SAMPLES)
def test_corrupt_files(name):
    sample, keys = SAMPLES[name]

    # Each Parquet file starts a process.
    @settings(max_examples=fuzz.max_examples // (4 if name == "t.parquet" else 1))
    @given(corrupt_bytes(sample))
    def check_one(data):
        assert_valid_or_rejected(file=write_file(name, data), **keys)

    check_one()


@cache
def get_zip_members(name):
    return read_zip(make_ods(S=PEOPLE) if name == "t.ods" else support.make_xlsx(S=PEOPLE))


@pytest.mark.parametrize(
    ("name", "member"), [("t.ods", "content.xml"), ("t.xlsx", "xl/worksheets/sheet1.xml")]
)
@fuzz
@given(st.data())
def test_workbooks_whose_xml_holds_other_values(name, member, data):
    parts = get_zip_members(name)[member].split(b'"')
    values = [b"", b"0", b"-1", b"3", b"1e999", b"nan", b"9" * 12, b"e", b"d", b"date", b"ZZ9"]
    edits = st.tuples(st.sampled_from(range(1, len(parts), 2)), st.sampled_from(values))
    for offset, value in data.draw(st.lists(edits, min_size=1, max_size=3)):
        parts[offset] = value
    assert_valid_or_rejected(
        file=write_file(name, make_zip(get_zip_members(name) | {member: b'"'.join(parts)})),
        **RECORDS,
    )


@fuzz
@given(st.data())
def test_corrupt_databases(data):
    if not Path("whole.db").exists():
        rows = "CREATE TABLE t (a, b); INSERT INTO t VALUES ('Ann', 1.5), (x'00', NULL)"
        support.make_sqlite(f"PRAGMA page_size = 512; {rows}", "whole.db")
    sample = data.draw(corrupt_bytes(Path("whole.db").read_bytes()))
    assert_valid_or_rejected(database=write_file("t.db", sample), table="t", layout="pairs")


CELLS = st.sampled_from(
    [
        *("", "a", "A", "b", "x", "0", "1", "2", "7.0", "1,234", "1.234", "1e308", "-1e308", "?"),
        *("(5%)", "01/02/2024", "0001-01-01", "9999-12-31 23:59:59.99999", "a|B|", "Total", "#N/A"),
    ]
)
SCALES = [
    *("nominal", "flag", {"scale": "list", "separator": "|", "options": ["a|B"]}),
    *({"scale": "bins", "count": 2}, {"scale": "bins", "cuts": ["2000-01-01"]}),
    {"scale": "ordinal", "order": ["1", "2", "a"], "recode": {"b": ""}},
]
LAYOUTS = [
    *({}, {"at_least": 1}, {"grades": [0, 1, 2]}, {"layout": "pairs", "pair": ["id", "a"]}),
    {"layout": "pairs", "value": "b", "grades": [0, 1, 2]},
    *({"layout": "records", "id": "row", "display": "b", "columns": {"a": r}} for r in SCALES),
]
OTHER = {"file": "t.csv", "key": "id", "take": "b"}
OPTIONS = {
    "case": ["fold", "keep"],
    "missing": [["?", "#N/A"], ["", "a", "0"]],
    "unknown": ["skip"],
    "where": [{"b": {"min": 1}}, {"b": {"not": "a"}}, {"b": "x"}, {"b": {"max": "2024-05-05"}}],
    "lookup": [{"a": OTHER}],
    "labels": [{"objects": OTHER}],
    "also": [[{"file": "t.csv", "layout": "pairs", "unknown": "skip"}]],
}


@settings(max_examples=10 * fuzz.max_examples)
@given(
    st.lists(st.lists(CELLS, max_size=3), max_size=5),
    st.sampled_from(LAYOUTS),
    st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in OPTIONS.items()}),
)
@example([["", "1e308"], ["a"], ["", "1e308"]], {}, {})
@example([["", "", "2"], ["", "", "-1e308"], ["", "", "-1e308"]], {}, {})
@example([["", "2"], ["", "1e308"], ["0", "1e308"]], {}, {})
@example([["a", "1e308", "1e308"], ["b", "1e308", "1e308"], ["Total", "1e308", "1"]], {}, {})
def test_any_cells_under_any_options(rows, layout, options):
    text = "\n".join(map(";".join, [["id", "a", "b"], *rows]))
    assert_valid_or_rejected(file=write_file("t.csv", text), **layout, **options)


@fuzz
@given(st.lists(st.sampled_from([*":/@?&=%[]#+ a1", "://", "sqlite", "${"])).map("".join))
def test_any_address_is_parsed_or_refused(text):
    with suppress(MrbfaError):
        assert parse_address(text).drivername
    assert "Xyzzy" not in redact_location(f"postgresql://me:{text}Xyzzy{text}@host/shop")
