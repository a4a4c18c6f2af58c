"""Burmeister, FIMI, Matrix Market, MATLAB and RCFT files."""

import gzip

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_contents,
    get_entry,
    load_file,
    load_table,
    make_mat,
)

CXT = "B\n\n2\n3\n\nZoë\nBig Carp\nswims\nflies\nhas legs\nX.X\nx..\n"
MTX = "%%MatrixMarket matrix coordinate integer general\n% note\n3 4 3\n1 1 1\n1 3 1\n2 2 0\n"
RCFT = """FormalContext people
algo fca
| | swims | has legs |
| Zoë | x | X |
| Carp | x | |

RelationalContext eats
source people
target people
scaling exist
| | Carp | Zoë |
| Zoë | x | |
"""
TEXTS = [(CXT, "t.cxt", {}), (MTX, "t.mtx", {}), (RCFT, "t.rcft", {"sheet": "people"})]
MATRIX = np.array([[1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
NUMBERED = ("1", "2", "3"), ("1", "2", "3", "4"), MATRIX.tolist()


@pytest.mark.parametrize("title", ["", "Animals", "2024"])
def test_burmeister(title):
    loaded = load_file(CXT.replace("B\n", f"B\n{title}", 1), "t.ctx")
    assert get_attributes_by_object(loaded) == {"Zoë": ["swims", "has legs"], "Big Carp": ["swims"]}


def test_fimi_numbers_its_lines_and_sorts_its_items():
    loaded = load_file(gzip.compress(b"10 2 \n\n2\t9 9\n"), "t.dat.gz")
    assert get_attributes_by_object(loaded) == {"1": ["2", "10"], "2": [], "3": ["2", "9"]}


def test_baskets_of_words_keep_their_order():
    loaded = load_file("# Till 4\nrye bread,milk\nmilk,,\njam\n\n", layout="baskets")
    assert get_attributes_by_object(loaded) == {
        "1": ["rye bread", "milk"],
        "2": ["milk"],
        "3": ["jam"],
    }
    assert (get_entry(loaded).title_rows, get_entry(loaded).blank) == (1, 1)


@pytest.mark.parametrize(
    "text",
    [
        MTX,
        "%%MatrixMarket matrix coordinate pattern general\n3 4 2\n1 3\n1 1",
        "%%MatrixMarket matrix array real general\n3 4\n" + "\n".join(map(str, MATRIX.T.flat)),
    ],
)
def test_matrix_market(text):
    assert get_contents(load_file(text, "t.mtx")) == NUMBERED


@pytest.mark.parametrize("kind", [np.asarray, np.bool_, np.float32, csc_array])
@pytest.mark.parametrize("compress", [False, True])
def test_matlab(kind, compress):
    assert (
        get_contents(load_file(make_mat(compress, M=kind(MATRIX), k=3, note="text"), "t.mat"))
        == NUMBERED
    )


@pytest.mark.parametrize("kind", [np.asarray, csc_array])
def test_matlab_version_4(kind):
    savemat("t.mat", {"M": kind(MATRIX * 1.0)}, format="4")
    assert get_contents(load_table(file="t.mat")) == NUMBERED


def test_matrix_of_counts_or_grades():
    data = make_mat(M=np.float32([[0.1, 0], [0.7, 0.1]]), N=MATRIX)
    assert get_attributes_by_object(load_file(data, "t.mat", sheet="M", at_least=0.7)) == {
        "1": [],
        "2": ["1"],
    }
    assert get_contents(load_file(data, "t.mat", sheet="M", grades=[0, 0.1, 0.7]))[2] == [
        [1, 0],
        [2, 1],
    ]
    with expect_error("invalid_boolean", "'M', row 1", "'0.1'"):
        load_file(data, "t.mat", sheet="M")
    with expect_error("sparse_zero_not_lowest", "`grades`"):
        load_file(data, "t.mat", sheet="M", grades=[0.1, 0.7])
    with expect_error("sparse_zero_not_lowest", "`at_least: 0`"):
        load_file(data, "t.mat", sheet="M", at_least=0)
    with expect_error("ambiguous_sheet", "'M', 'N'"):
        load_file(data, "t.mat")


def test_rcft_blocks():
    people, eats = (load_file(RCFT, "t.rcft", sheet=name) for name in ("people", "eats"))
    assert get_attributes_by_object(people) == {"Zoë": ["swims", "has legs"], "Carp": ["swims"]}
    assert get_attributes_by_object(eats) == {"Zoë": ["Carp"]}


@pytest.mark.parametrize(("text", "name", "keys"), [*TEXTS, ("1 2\n2 3\n", "t.dat", {})])
@pytest.mark.parametrize("end", ["\r", " \r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_other_line_ends_and_encodings(text, name, keys, end, encoding):
    saved = text.replace("\n", end).encode(encoding)
    assert get_contents(load_file(saved, name.upper(), **keys)) == get_contents(
        load_file(text, name, **keys)
    )


@pytest.mark.parametrize(
    ("data", "name", "expected"),
    [
        (CXT[:-4], "t.cxt", ("invalid_dimensions", "t.cxt:3:", "7 lines")),
        (CXT.replace("Zoë", "\u200b"), "t.cxt", ("invalid_dimensions", "7 lines")),
        (CXT[:-2], "t.cxt", ("invalid_row_length", "t.cxt:12:")),
        (CXT.replace("X.X", "X?X"), "t.cxt", ("invalid_boolean", "t.cxt:11:")),
        (CXT.replace("flies", "swims"), "t.cxt", ("duplicate_id", "t.cxt:9:", "line 8")),
        ("B\nmany\nfew\n", "t.cxt", ("invalid_dimensions", "t.cxt:2:")),
        (MTX[:-6], "t.mtx", ("corrupt_file", "t.mtx:")),
        (MTX.replace("1 3 1", "1 9 1"), "t.mtx", ("corrupt_file", "Line 5")),
        (MTX.replace("1 3 1", "1 3 0.5"), "t.mtx", ("invalid_matrix_entry", "t.mtx:5:")),
        (
            MTX.replace("integer", "real").replace("1 3 1", "1 3 0,5"),
            "t.mtx",
            ("invalid_matrix_entry", "t.mtx:5:"),
        ),
        (MTX.replace("integer", "pattern"), "t.mtx", ("invalid_matrix_entry", "t.mtx:4:")),
        (
            "%%MatrixMarket matrix array real general\n0 2\n1\n",
            "t.mtx",
            ("corrupt_file", "no rows"),
        ),
        (
            "%%MatrixMarket matrix array real symmetric\n2 2\n1\n0\n",
            "t.mtx",
            ("corrupt_file", "3 entries"),
        ),
        (make_mat(M=MATRIX * 1j), "t.mat", ("non_real_matrix",)),
        (make_mat(M=np.eye(2)).replace(b"\t\0\0\0 ", b"\0\0\0\0 "), "t.mat", ("corrupt_file",)),
        (b"MATLAB 7.3 MAT-file", "t.mat", ("unsupported_version", "-v7")),
        (RCFT[:-3], "t.rcft", ("ambiguous_sheet", "'eats'")),
        (RCFT[:-5], "t.rcft", ("corrupt_file", "t.rcft:12:")),
        (RCFT + "FormalContext eats\n", "t.rcft", ("duplicate_block", "t.rcft:13:")),
        ("FormalContext a\n||b|\n|c|?|\n", "t.rcft", ("invalid_boolean", "t.rcft:3:4:")),
    ],
)
def test_invalid_input_errors(data, name, expected):
    with expect_error(*expected):
        load_file(data, name)


def test_inapplicable_keys_are_rejected():
    with expect_error("inapplicable_key", "`where`"):
        load_file(CXT, "t.cxt", where={"swims": "x"})
    with expect_error("inapplicable_key", "`separator`"):
        load_file(CXT, "t.cxt", separator=";")
    with expect_error("inapplicable_key", "`sheet`"):
        load_file(CXT, "t.cxt", sheet="a")
