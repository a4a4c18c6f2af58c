"""Input that cannot be read gets an error with its code, file and line or cell."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from tests.sources.support import (
    PEOPLE,
    XLS,
    expect_error,
    get_notes,
    load_file,
    load_table,
    make_mat,
    make_ods,
    make_parquet,
    make_xlsx,
    write_file,
)
from tests.support import run_mrbfa

VALID_CSV = "id,a,b\nAnn,x,\nBob,,x\n"
BINARY = {
    "t.xlsx": make_xlsx(S=PEOPLE),
    "t.ods": make_ods(S=PEOPLE),
    "t.xls": XLS,
    "t.parquet": make_parquet(id=["Ann"], a=[1]),
    "t.mat": make_mat(M=np.eye(20)),
    "t.csv.gz": gzip.compress(VALID_CSV.encode()),
}


@pytest.mark.parametrize(
    ("text", "location", "expected"),
    [
        (VALID_CSV + "Lee, Cy,x,x\n", "4:11", ("row_too_long", "4 cells", "3 columns")),
        ("id,a,b\nLee, Cy,x,x\nAnn,x,\n", "2:11", ("row_too_long", "4 cells")),
        (VALID_CSV + '"Cy,x,\nDi,x,\n', "4", ("unclosed_quote",)),
        (VALID_CSV + '"Cy,x,\n"Di",x,\n', "4", ("unclosed_quote",)),
        (VALID_CSV + '"Cy" Lee,x,\n', "4", ("text_after_quote",)),
        (VALID_CSV + "Ann ,x,x\n", "4:1", ("duplicate_id", "'Ann'", "line 2")),
        ("id,a,a\nAnn,x,\n", "1:6", ("duplicate_heading", "'a'")),
        (VALID_CSV + VALID_CSV, "4", ("repeated_header",)),
        (VALID_CSV + "Cy,#DIV/0!,\n", "4:4", ("spreadsheet_error", "'#DIV/0!'", "'a'")),
        (VALID_CSV + "#N/A,x,\n", "4:1", ("spreadsheet_error", "'#N/A'")),
        ("id,#REF!\nAnn,x\n", "1:4", ("spreadsheet_error", "'#REF!'")),
        (VALID_CSV + "Cy,,maybe\n", "4:5", ("invalid_boolean", "'maybe'", "'b'")),
        (VALID_CSV + "Cy,2,\n", "4:4", ("invalid_boolean", "`at_least`")),
        (VALID_CSV + ",x,\n", "4:1", ("missing_id",)),
        (VALID_CSV + "ann,x,\n", "4:1", ("ambiguous_case", "'ann'")),
        ("id,,b\nAnn,x,x\n", "1:4", ("missing_heading",)),
        ("id\nAnn\n", "1", ("no_attribute_columns",)),
        (
            'sep=,\r\nTitle\r\n\r\nid,a\r\n"A\r\nB",x\r\n\r\nCy,?\r\n',
            "8:4",
            ("invalid_boolean", "'?'"),
        ),
        (
            VALID_CSV + "".join(f"r{i},x,\n" for i in range(900)) + "Cy,?\n",
            "904:4",
            ("invalid_boolean", "'?'"),
        ),
        (f"```csv\n{VALID_CSV}```\n", "1", ("markdown_fence",)),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else value[0],
)
def test_error_reports_location_and_reason(text, location, expected):
    with expect_error(*expected) as raised:
        load_file(text)
    problem = raised.value.problems[0]
    assert str(problem).startswith(f"t.csv:{location}: ")
    assert problem.quote == text.splitlines()[problem.line - 1]


def test_errors_are_listed_together_up_to_limit():
    with expect_error("more_errors", "'Ann'", "'?4'", "35") as raised:
        load_file(VALID_CSV + "Ann,x,\n" + "".join(f"r{i},?{i},\n" for i in range(40)))
    assert raised.value.codes == ["duplicate_id", *["invalid_boolean"] * 5, "more_errors"]


def test_headerless_pairs_are_rejected():
    with expect_error("ambiguous_header", "t.csv:1:1:", "'Ann'"):
        load_file("Ann,a\nAnn,b\n", layout="pairs")


def test_blank_object_in_pair_is_rejected():
    with expect_error("missing_id", "t.csv:3:1:", "'who'"):
        load_file("who,x\nAnn,a\n,b\n", layout="pairs")


@pytest.mark.parametrize("name", BINARY)
def test_truncated_file(name):
    data = BINARY[name]
    with expect_error("corrupt_file", name):
        load_file(data[: len(data) // 3], name)


@pytest.mark.parametrize("name", [*BINARY, "t.cxt", "t.mtx", "t.rcft"])
def test_csv_with_wrong_extension(name):
    with expect_error("corrupt_file", name):
        load_file(VALID_CSV, name)


@pytest.mark.parametrize("kind", BINARY)
def test_binary_file_with_csv_extension(kind):
    with expect_error("not_text", "t.csv"):
        load_file(BINARY[kind])


@pytest.mark.parametrize("name", [*BINARY, "t.csv", "t.dat", "t.cxt", "t.mtx", "t.rcft"])
def test_empty_file(name):
    is_text = name in ("t.csv", "t.dat", "t.rcft", "t.csv.gz")
    with expect_error("empty_file" if is_text else "corrupt_file", name):
        load_file(b"", name)


@pytest.mark.slow
def test_parquet_page_with_negative_count():
    """This ends the process in which polars reads it."""
    data = make_parquet(paid=[True, None]).replace(b",\x15\x04\x15", b",\x15\x01\x15")
    with expect_error("corrupt_file"):
        load_file(data, "t.parquet")


def test_files_that_cannot_be_opened():
    write_file("people.csv", VALID_CSV)
    Path("data").mkdir()
    with expect_error("file_not_found", "'people.csv'"):
        load_table(file="peple.csv")
    with expect_error("unreadable_file", "directory"):
        load_table(file="data")
    with expect_error("invalid_encoding", "0xe9", "`encoding`"):
        load_file("id,é\n".encode("cp1252"), encoding="utf-8")
    with expect_error("empty_header_row", "9"):
        load_file(VALID_CSV, header=9)


@pytest.mark.slow
def test_command_prints_error_without_traceback():
    write_file("t.csv", VALID_CSV + "Cy,?\n")
    process = run_mrbfa("check", write_file("s.yaml", "version: 1\ntables: {t: {file: t.csv}}\n"))
    assert process.returncode == 2
    assert "t.csv:4:4: " in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(
    ("text", "name", "code"),
    [("1 2\n2\n\n\n", "t.dat", "trailing_empty_baskets"), ("id,a\n", "t.csv", "no_ones")],
)
def test_empty_data_gets_diagnostic(text, name, code):
    assert list(get_notes(load_file(text, name))) == [code]
