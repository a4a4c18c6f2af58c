"""Synthetic data in each kind of file, and accessors for what was read."""

import io
import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy.io import savemat

from mrbfa.core.errors import MrbfaError
from mrbfa.sources.detection import read_detected_table
from mrbfa.sources.loading import read_relation, read_table
from mrbfa.sources.matching import align_relation
from mrbfa.spec.model import RelationSpec, TableSpec
from mrbfa.spec.source import OriginSpec

# Written with xlwt. It holds PEOPLE, and the hidden sheet Broken with #N/A in B2.
XLS = (Path(__file__).parent / "synthetic.xls").read_bytes()
PEOPLE = [
    ["Synthetic members"],
    [],
    ["id", "joined", "paid", "score"],
    [7.0, date(2024, 2, 1), True, 0.1 * 3],
    ["007", date(2023, 12, 31), False, 2],
    ["Zoë", None, True, 1.725],
]


def write_file(name, data):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def load_table(**keys):
    return read_table(TableSpec.parse(keys), Path())


def load_file(data, name="t.csv", **keys):
    return load_table(file=write_file(name, data), **keys)


def detect_file(data, name="t.csv"):
    """Read a file as `mrbfa init` does."""
    return read_detected_table(OriginSpec(file=write_file(name, data)), Path())


def load_relation(data, rows, columns, **keys):
    endpoints = {"from": "people", "to": "things", "type": "object-object"}
    spec = RelationSpec.parse(endpoints | {"file": write_file("r.csv", data)} | keys)
    return align_relation(read_relation(spec, Path()), spec, tuple(rows), tuple(columns))


@contextmanager
def expect_error(code, *fragments):
    """The block must raise the error `code`, whose text names each of `fragments`."""
    with pytest.raises(MrbfaError) as raised:
        yield raised
    assert code in raised.value.codes
    assert [text for text in fragments if text not in str(raised.value)] == []


def get_notes(loaded):
    """The parameters of each diagnostic, by code."""
    return {item.code: item.parameters for item in loaded.ledger.diagnostics}


def get_attributes_by_object(loaded):
    """Each object's attributes."""
    context = loaded.context
    rows = zip(context.objects, context.incidence.toarray(), strict=True)
    return {name: [context.attributes[j] for j in np.flatnonzero(row)] for name, row in rows}


def get_contents(loaded):
    """All that later steps use, the order of names included."""
    context = loaded.context
    return context.objects, context.attributes, context.incidence.toarray().tolist()


def get_entry(loaded):
    return loaded.ledger.entries[0]


def capture_bytes(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def make_zip(members):
    def write(stream):
        with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)

    return capture_bytes(write)


def read_zip(data):
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def make_xlsx(hidden=(), **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    return capture_bytes(workbook.save)


def make_edited_xlsx(rows, old, new):
    """A workbook with something in its sheet's XML that openpyxl does not write."""
    members, name = read_zip(make_xlsx(S=rows)), "xl/worksheets/sheet1.xml"
    assert old.encode() in members[name]
    return make_zip(members | {name: members[name].replace(old.encode(), new.encode())})


def make_ods(hidden=(), **sheets):
    """Each sheet is a list of rows, or their XML."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    tables = "".join(
        f'<table:table table:name="{name}" table:style-name="ta{int(name in hidden)}">'
        f"{rows if isinstance(rows, str) else ''.join(map(make_ods_row, rows))}</table:table>"
        for name, rows in sheets.items()
    )
    content = (
        f"<office:document-content {namespaces} "
        'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">'
        '<office:automatic-styles><style:style style:name="ta1" style:family="table">'
        '<style:table-properties table:display="false"/></style:style></office:automatic-styles>'
        f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return make_zip(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def make_ods_row(cells, repeats=1):
    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    return f"{start}{''.join(map(_make_ods_cell, cells))}</table:table-row>"


def _make_ods_cell(value):
    match value:
        case None:
            return "<table:table-cell/>"
        case str() if value.startswith("<"):
            return value
        case str():
            typed = '"string"'
        case bool():
            typed = f'"boolean" office:boolean-value="{str(value).lower()}"'
        case date():
            typed = f'"date" office:date-value="{value}"'
        case _:
            typed = f'"float" office:value="{value}"'
    output = escape(value) if isinstance(value, str) else "as formatted"
    return (
        f"<table:table-cell office:value-type={typed}><text:p>{output}</text:p></table:table-cell>"
    )


def make_parquet(**columns):
    return capture_bytes(pl.DataFrame(columns).write_parquet)


def make_mat(compress=False, **variables):
    data = capture_bytes(lambda stream: savemat(stream, variables, do_compression=compress))
    return b"MATLAB 5.0 MAT-file".ljust(116) + data[116:]  # in place of the time of writing


def make_sqlite(script, name="shop.db"):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)
    return name
