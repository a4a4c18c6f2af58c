"""The reader registry, and the memo around it."""

from pathlib import Path

from mrbfa.sources.readers.memo import reuse_raw_tables
from mrbfa.sources.readers.registry import FILE_FORMATS, FileFormat
from tests.sources.support import (
    detect_file,
    expect_error,
    get_attributes_by_object,
    load_file,
    load_table,
    make_xlsx,
)

READER = """
import json

from mrbfa.sources.columns import TextColumn
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable


def read_file(file):
    data = json.loads(file.read_bytes())
    columns = [TextColumn.from_texts(values) for values in data.values()]
    location = SourceLocation("rows", str(file.path))
    return RawTable.from_columns(list(data), columns, location, file.make_entry("JSON"))
"""


def test_new_format_is_one_module_and_one_registry_line(monkeypatch, tmp_path):
    Path("json_reader.py").write_text(READER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(FILE_FORMATS, ".json", FileFormat("json_reader"))
    data = '{"id": ["Ann", "Bob"], "a": ["x", ""]}'
    assert get_attributes_by_object(load_file(data, "t.json")) == {"Ann": ["a"], "Bob": []}
    assert detect_file(data, "t.json").raw_table.header == ("id", "a")
    with expect_error("inapplicable_key", "`sheet`"):
        load_file(data, "t.json", sheet="a")


def test_memo_parses_sheet_once_within_its_block():
    with reuse_raw_tables():
        detect_file(make_xlsx(S=[["id", "a"], ["Ann", 1]]), "t.xlsx")
        assert load_file(make_xlsx(S=[["id", "a"], ["Bob", 1]]), "t.xlsx").context.objects == (
            "Ann",
        )
    assert load_table(file="t.xlsx").context.objects == ("Bob",)
