"""The last step of a run, which writes the report and the exports."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from mrbfa.core.paths import REPORT_FILE_NAME
from mrbfa.export.output_directory import check_output_directory, replace_files
from mrbfa.export.registry import MEMBERSHIPS_FILE_NAME, get_export_file_names, make_export_writers
from mrbfa.results.document import RESULTS_FILE_NAME
from mrbfa.results.model import Analysis
from mrbfa.spec.model import Spec

if TYPE_CHECKING:
    from mrbfa.pipeline.cache import ResultCache


def get_main_file_name(spec: Spec) -> str:
    """Return the name of the report, or of results.json if `spec` writes no report."""
    return REPORT_FILE_NAME if "report" in spec.outputs else RESULTS_FILE_NAME


def check_outputs(spec: Spec, directory: Path, inputs: Collection[Path]) -> None:
    """Do `check_output_directory` on `directory` and `inputs`, for the files of `spec`."""
    check_output_directory(directory, [REPORT_FILE_NAME, *get_export_file_names(spec)], inputs)


def write_outputs(
    analysis: Analysis, directory: Path, inputs: Collection[Path], cache: ResultCache | None = None
) -> None:
    """Do `replace_files` on `directory` and `inputs`, with the files of `analysis`.

    `cache` records the hash of memberships.csv, so that an unchanged one is not written again.
    """
    writers = make_export_writers(analysis)
    if "report" in analysis.spec.outputs:
        from mrbfa.report.page import render_report

        writers[REPORT_FILE_NAME] = lambda out: out.write(render_report(analysis).encode())
    key = analysis.tables_key if MEMBERSHIPS_FILE_NAME in writers else None
    entry = cache.load(key) if cache and key else None
    known_digests = {MEMBERSHIPS_FILE_NAME: entry[0]} if entry else {}
    digests = replace_files(directory, writers, inputs, known_digests)
    if cache and key:
        cache.store(key, digests[MEMBERSHIPS_FILE_NAME])
