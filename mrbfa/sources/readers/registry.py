"""The file formats, and the entry point that reads any origin into a RawTable.

To add a format, write a module that satisfies `FileReader` and add its line to `FILE_FORMATS`.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from mrbfa.core.context import Names
from mrbfa.core.errors import MrbfaError, make_key_problem
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile, find_file
from mrbfa.sources.readers.memo import get_or_compute
from mrbfa.spec.source import OriginSpec, SourceSpec


class FileReader(Protocol):
    """A module that reads one file format."""

    def read_file(self, file: DataFile) -> RawTable:
        """Return the table in `file`, or raise `MrbfaError`."""


class MultiTableReader(FileReader, Protocol):
    """The reader of a format that accepts the key `sheet`."""

    def list_sheets(self, file: DataFile) -> list[str]:
        """Return the names of the tables in `file` that hold data."""


@dataclass(frozen=True)
class FileFormat:
    """A registry entry.

    Attributes:
        module: The reader's absolute name, or its name relative to this package. It is imported on
            first use, since most need a slow library.
        keys: Those of the spec keys `sheet`, `separator`, `encoding` and `header` that apply.
    """

    module: str
    keys: tuple[str, ...] = ()

    def load_reader(self) -> FileReader:
        """Import and return the reader."""
        return cast(FileReader, import_module(self.module, __package__))


_DEFAULT_FORMAT = FileFormat(".formats.delimited", ("separator", "encoding", "header"))
FILE_FORMATS = {
    ".xlsx": FileFormat(".formats.xlsx", ("sheet", "header")),
    ".xlsm": FileFormat(".formats.xlsx", ("sheet", "header")),
    ".xls": FileFormat(".formats.calamine", ("sheet", "header")),
    ".ods": FileFormat(".formats.calamine", ("sheet", "header")),
    ".parquet": FileFormat(".formats.parquet"),
    ".cxt": FileFormat(".formats.burmeister", ("encoding",)),
    ".ctx": FileFormat(".formats.burmeister", ("encoding",)),
    ".mtx": FileFormat(".formats.matrix_market", ("encoding",)),
    ".mat": FileFormat(".formats.matlab", ("sheet",)),
    ".rcft": FileFormat(".formats.rcft", ("sheet", "encoding", "header")),
}


def read_raw_table(
    origin: OriginSpec,
    base_directory: Path,
    progress: ProgressCallback = ignore_progress,
    *,
    detect_layout: bool = False,
) -> RawTable:
    """Return the header and text columns of a file, or of a database's table or query.

    Args:
        origin: The source. A `SourceSpec` also gives the layout.
        base_directory: The directory that relative paths start from.
        progress: Receives the completed fraction.
        detect_layout: True to take the layout from the file's contents alone.

    Raises:
        MrbfaError: If the source cannot be read, or a key does not apply to its format.
    """
    source = origin if isinstance(origin, SourceSpec) else None
    # A database reader consults only the origin, and a file reader also the keys that set a shape.
    source = None if origin.database else source
    key = (
        base_directory.resolve(),
        detect_layout,
        *(getattr(origin, name) for name in OriginSpec.model_fields),
        source and (source.layout, source.id, source.missing, *source.columns),
        source and tuple(map(source.is_set, SourceSpec.model_fields)),
    )
    return get_or_compute(
        key, lambda: _read_origin(origin, base_directory, progress, detect_layout)
    )


def _read_origin(
    origin: OriginSpec, base_directory: Path, progress: ProgressCallback, detect_layout: bool
) -> RawTable:
    if origin.database:
        from mrbfa.sources.readers.databases.tables import read_database

        return read_database(origin, base_directory)
    file = DataFile(find_file(origin.file or "", base_directory), origin, detect_layout, progress)
    file_format = FILE_FORMATS.get(file.suffix, _DEFAULT_FORMAT)
    for key in filter(origin.is_set, ("sheet", "separator", "encoding", "header")):
        if key not in file_format.keys:
            message = f"The key `{key}` does not apply to the file '{file.path.name}'. Remove it."
            raise MrbfaError(make_key_problem("inapplicable_key", message, key))
    return file.add_encoding_diagnostic(file_format.load_reader().read_file(file))


def list_sheet_names(origin: OriginSpec, base_directory: Path) -> Names:
    """Return the sheets, variables or blocks, if any, of `origin` under `base_directory`."""
    file = DataFile(find_file(origin.file or "", base_directory), origin)
    file_format = FILE_FORMATS.get(file.suffix, _DEFAULT_FORMAT)
    if "sheet" not in file_format.keys:
        return ()
    return tuple(cast(MultiTableReader, file_format.load_reader()).list_sheets(file))
