"""A data file that is being read: its bytes, its text, and the limits on both."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path
from zipfile import ZipFile

from mrbfa.core.encoding import decode_text
from mrbfa.core.errors import MrbfaError, make_error, make_value_problem
from mrbfa.core.formatting import format_suggestion
from mrbfa.core.names import NameIndex, find_closest_match
from mrbfa.core.paths import resolve_path
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.redaction import mask_passwords, redact_location
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import OriginSpec, SourceSpec

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 500_000_000  # of a grid, blank ones included
MAX_DIMENSION = 5_000_000  # the rows or columns that a matrix file declares

_NON_ASCII_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


@dataclass(frozen=True)
class DataFile:
    """What a reader is given.

    Attributes:
        path: The existing file.
        origin: Its keys in the spec.
        detect_layout: True if no spec gives a layout.
        progress: Receives the completed fraction.
    """

    path: Path
    origin: OriginSpec
    detect_layout: bool = False
    progress: ProgressCallback = ignore_progress

    @property
    def suffix(self) -> str:
        """The lower-case extension, without any .gz."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def is_fimi(self) -> bool:
        """Whether the extension makes baskets the default layout."""
        return self.suffix == ".dat"

    @property
    def source(self) -> SourceSpec | None:
        """The origin, if it is a table's or relation's data and not a lookup."""
        return self.origin if isinstance(self.origin, SourceSpec) else None

    @property
    def layout(self) -> str:
        """The spec's layout, "records" for a lookup, or "any" if it is to be detected."""
        return "any" if self.detect_layout else self.source.layout if self.source else "records"

    def has_keys(self, *keys: str) -> bool:
        """Return whether the spec sets any of `keys`."""
        return any(
            key in type(self.origin).model_fields and self.origin.is_set(key) for key in keys
        )

    def make_error(self, code: str, message: str) -> MrbfaError:
        """Return the error `code` with `message` about the file as a whole."""
        return make_error(code, message, str(self.path))

    def make_entry(
        self, format_name: str, part: str | None = None, encoding: str | None = None
    ) -> LedgerEntry:
        """Return the file's ledger entry with `format_name`, `part` and `encoding`."""
        source = redact_location(self.origin.file or "")
        return LedgerEntry(
            role="data", source=source, format=format_name, part=part, encoding=encoding
        )

    def read_bytes(self) -> bytes:
        """Return the contents, decompressed for a .gz file."""
        if self.path.suffix.lower() != ".gz":
            return self.path.read_bytes()
        try:
            # The size is measured first, so that a refusal takes no memory.
            with gzip.open(self.path) as archive:
                size = archive.seek(MAX_UNPACKED_BYTES + 1)
                self.validate_unpacked_size(size)
                archive.seek(0)
                return archive.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self._make_corrupt_error("gzip archive", error) from None

    def read_zip_bytes(self, description: str) -> bytes:
        """Return the contents of a ZIP-based `description`, after checking its unpacked size."""
        data = self.read_bytes()
        with self.translate_errors(description), ZipFile(io.BytesIO(data)) as archive:
            self.validate_unpacked_size(sum(member.file_size for member in archive.infolist()))
        return data

    def open_text(self) -> tuple[io.TextIOWrapper[io.BytesIO], SourceLocation]:
        """Return the lines, with their own line ends, and the location for errors in them."""
        data, encoding = self.read_bytes(), "utf-8"
        if self.origin.encoding or not data.isascii() or b"\0" in data:
            data, encoding = self._convert_to_utf8(data)
        if b"\0" in data:
            raise self.make_error(
                "not_text",
                "The file is not text. If it is a workbook or an archive, give its name the right "
                "extension, such as .xlsx or .gz. If it is UTF-16, add `encoding: utf-16-le`.",
            )
        data = data.removesuffix(b"\x1a")  # the end-of-file mark of DOS programs
        location = SourceLocation("text", str(self.path), encoding=encoding)
        if data.startswith(b"```"):
            message = "The ``` lines around the table are not data. Remove both."
            raise location.make_error("markdown_fence", message, 1)
        # A StringIO would take four bytes per character.
        return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), location

    def _convert_to_utf8(self, data: bytes) -> tuple[bytes, str]:
        """Return `data` as UTF-8, and its former encoding. Binary data keeps its NUL bytes."""
        try:
            text, encoding = decode_text(data, self.origin.encoding)
            if not (self.origin.encoding or encoding.startswith("utf")) and _is_mostly_utf8(data):
                data.decode("utf-8")
            is_unchanged = encoding == "utf-8" and not data.startswith(codecs.BOM_UTF8)
            return data if is_unchanged else text.encode(), encoding
        except UnicodeError as error:
            if self.origin.encoding or b"\0" not in data:
                raise self._make_decoding_error(error) from None
            return data, "utf-8"

    def add_encoding_diagnostic(self, table: RawTable) -> RawTable:
        """Return `table` with a note that shows a word in any legacy encoding detected."""
        encoding = table.entry.encoding
        if self.origin.encoding or not encoding or encoding.startswith("utf"):
            return table
        texts = chain(table.header, *(column.values for column in table.columns))
        match = _NON_ASCII_WORD.search(next(filterfalse(str.isascii, texts), ""))
        return (
            table.add_diagnostic("detected_encoding", encoding=encoding, word=match[0])
            if match
            else table
        )

    def choose_sheet(self, names: Sequence[str], noun: str) -> str:
        """Return the one of `names` that the spec means. Messages call it a `noun`."""
        requested = self.origin.sheet
        if not names:
            message = f"The file has no {noun} with data. Check that it is the right file."
            raise self.make_error("empty_file", message)
        if requested is None and len(names) == 1:
            return names[0]
        if requested is None:
            message = (
                f"The file '{self.path.name}' has {len(names)} {noun}s. Name one with `sheet`. "
                f"{format_suggestion('', names)}"
            )
            raise MrbfaError(make_value_problem("ambiguous_sheet", message, "file"))
        if indices := NameIndex(names).find_all(requested):
            return requested if requested in names else names[indices[0]]
        advice = format_suggestion(requested, names)
        message = f"The file '{self.path.name}' has no {noun} '{requested}'. {advice}"
        raise MrbfaError(make_value_problem("unknown_sheet", message, "sheet"))

    def validate_unpacked_size(self, size: int) -> None:
        """Raise if `size` bytes exceed `MAX_UNPACKED_BYTES`."""
        if size > MAX_UNPACKED_BYTES:
            raise self.make_error(
                "file_too_large",
                f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20:,} MB. "
                "Save the data as a plain CSV file.",
            )

    def validate_cell_count(
        self, row_count: int, column_count: int, limit: int = MAX_CELLS
    ) -> None:
        """Raise if `row_count` times `column_count` exceeds `limit`."""
        if row_count * column_count > limit:
            raise self.make_error(
                "too_many_cells",
                f"The table has {row_count:,} rows of {column_count:,} columns, past the limit of "
                f"{limit:,} cells. Remove stray cells, or save the data as a CSV file of `pairs`.",
            )

    def validate_dimensions(self, row_count: int, column_count: int) -> None:
        """Raise if `row_count` or `column_count` exceeds `MAX_DIMENSION`."""
        if max(row_count, column_count) > MAX_DIMENSION:
            raise self.make_error(
                "matrix_too_large",
                f"The file declares {row_count:,} rows and {column_count:,} columns, past the "
                f"limit of {MAX_DIMENSION:,} each. Correct the size, or save the data as `pairs`.",
            )

    @contextmanager
    def translate_errors(self, description: str) -> Iterator[None]:
        """Report whatever a library's parser raises in the block as a corrupt `description`."""
        try:
            yield
        except MrbfaError:
            raise
        except BaseException as error:
            # Rust extensions raise a BaseException of a class that cannot be imported.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise self._make_corrupt_error(description, error) from None

    def _make_corrupt_error(self, description: str, error: BaseException) -> MrbfaError:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        return self.make_error(
            "corrupt_file",
            f"The file is not a valid {description} ({reason}). It may be truncated, protected by "
            "a password or in another format. Save it again, or correct its extension.",
        )

    def _make_decoding_error(self, error: UnicodeError) -> MrbfaError:
        encoding, reason = self.origin.encoding or "utf-8", str(error)
        if isinstance(error, UnicodeDecodeError):
            encoding = self.origin.encoding or error.encoding
            line = error.object.count(b"\n", 0, error.start) + 1
            reason = f"invalid byte 0x{error.object[error.start]:02x} on line {line}"
        return self.make_error(
            "invalid_encoding",
            f"Cannot decode the file as {encoding}: {reason}. Retype that character, save the file "
            "as UTF-8, or set `encoding`, for example to windows-1252.",
        )


def _is_mostly_utf8(data: bytes) -> bool:
    """A legacy encoding would garble every accent of a UTF-8 file that has a few invalid bytes."""
    text = data.decode("utf-8", "replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd")


def find_file(location: str, base_directory: Path, key: str = "file") -> Path:
    """Return the path of the readable file `location` under `base_directory`.

    Raises:
        MrbfaError: At the spec key `key`, if there is no such file.
    """
    path = resolve_path(location, base_directory)
    try:
        if path.is_file():
            path.open("rb").close()
            return path
        if "://" in location:
            raise ValueError("it is a URL, so download the file first")
        if path.exists():
            raise ValueError("it is a directory or a device")
        siblings = (
            sorted(item.name for item in path.parent.iterdir()) if path.parent.is_dir() else []
        )
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        message = f"Cannot read '{mask_passwords(location)}': {reason}. Name a readable file."
        raise MrbfaError(make_value_problem("unreadable_file", message, key)) from None
    closest = find_closest_match(path.name, siblings)
    advice = f"Did you mean '{closest}'?" if closest else "Correct the path, or give `--data`."
    message = f"There is no file '{mask_passwords(str(path))}'. {advice}"
    raise MrbfaError(make_value_problem("file_not_found", message, key))
