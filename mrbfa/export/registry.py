"""The export formats, by their name in the spec's `outputs`."""

from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from mrbfa.export.csv_writer import write_csv
from mrbfa.export.graphml import write_graphml
from mrbfa.export.output_directory import Writer
from mrbfa.export.serialization import write_results
from mrbfa.export.sheets import SHEETS
from mrbfa.export.workbook import write_workbook
from mrbfa.results.document import RESULTS_FILE_NAME
from mrbfa.results.model import Analysis
from mrbfa.spec.model import Spec

type Exporter = Callable[[Analysis, BinaryIO], None]

# The one large file that depends on nothing but `Analysis.tables_key`.
MEMBERSHIPS_FILE_NAME = "memberships.csv"
# For each format, the function that writes each of its files.
EXPORT_FORMATS: dict[str, dict[str, Exporter]] = {
    "json": {RESULTS_FILE_NAME: write_results},
    "xlsx": {"results.xlsx": write_workbook},
    "csv": {f"{sheet.name}.csv": partial(write_csv, sheet) for sheet in SHEETS},
    "graphml": {"links.graphml": write_graphml},
}


def get_export_file_names(spec: Spec) -> list[str]:
    """Return the names of the files that a run of `spec` writes, other than the report."""
    return list(_select_exporters(spec))


def make_export_writers(analysis: Analysis) -> dict[str, Writer]:
    """Return the function that writes each export of `analysis`, by file name."""
    exporters = _select_exporters(analysis.spec)
    return {name: partial(exporter, analysis) for name, exporter in exporters.items()}


def _select_exporters(spec: Spec) -> dict[str, Exporter]:
    formats = (files for key, files in EXPORT_FORMATS.items() if key in ("json", *spec.outputs))
    return {name: exporter for files in formats for name, exporter in files.items()}
