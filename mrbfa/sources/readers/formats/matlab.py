"""MATLAB files up to version 7: dense, logical and sparse matrices."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from scipy.io import loadmat, whosmat
from scipy.sparse import issparse

from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.matrices import convert_matrix

_DESCRIPTION = "MATLAB file"
_NON_NUMERIC_CLASSES = ("cell", "struct", "object", "char", "function", "opaque", "unknown")
_FLAGS, _VARIABLE, _COMPRESSED = 6, 14, 15  # data types of elements
_NUMBER_TYPES = frozenset((1, 2, 3, 4, 5, 6, 7, 9, 12, 13))
_SPARSE, _NUMBER_CLASSES = 5, range(5, 16)  # array classes
_LOGICAL, _COMPLEX = 0x200, 0x800
_CHUNK_SIZE = 2**16


def read_file(file: DataFile) -> RawTable:
    """Return the variable of `file` that its spec means, as a sparse table."""
    data = file.read_bytes()
    shapes = _read_shapes(file, data)
    name = file.choose_sheet(
        list(shapes) if file.origin.sheet else _list_matrices(shapes), "variable"
    )
    file.validate_dimensions(*shapes[name])
    with file.translate_errors(_DESCRIPTION):
        matrix = loadmat(BytesIO(data), variable_names=[name], spmatrix=False)[name]
        if issparse(matrix) and matrix.format == "csc":
            matrix.check_format(full_check=True)
        return convert_matrix(matrix, file, file.make_entry("MATLAB", name))


def list_sheets(file: DataFile) -> list[str]:
    """Return the names of the matrices in `file`."""
    return _list_matrices(_read_shapes(file, file.read_bytes()))


def _list_matrices(shapes: dict[str, tuple[int, int]]) -> list[str]:
    """Scalars that were saved beside a matrix are not what the user means."""
    return [name for name, shape in shapes.items() if shape != (1, 1)] or list(shapes)


def _read_shapes(file: DataFile, data: bytes) -> dict[str, tuple[int, int]]:
    if data.startswith(b"MATLAB 7.3"):
        raise file.make_error(
            "unsupported_version",
            "Cannot read MATLAB version 7.3. In MATLAB, save it again with '-v7'.",
        )
    with file.translate_errors(_DESCRIPTION):
        _validate_file(file, data)
        variables = whosmat(BytesIO(data))
    return {
        n: shape
        for n, shape, data_type in variables
        if len(shape) == 2 and data_type not in _NON_NUMERIC_CLASSES
    }


def _validate_file(file: DataFile, data: bytes) -> None:
    """In SciPy, a huge variable takes all memory and a corrupt one aborts the process."""
    if 0 in data[:4]:  # version 4, which it reads safely
        return
    byte_order, size = "<" if data[126:128] == b"IM" else ">", 0
    for data_type, body in _iterate_elements(memoryview(data)[128:], byte_order):
        if data_type == _COMPRESSED:
            decompressor = zlib.decompressobj()
            for offset in range(0, len(body), _CHUNK_SIZE):
                size += len(decompressor.decompress(body[offset : offset + _CHUNK_SIZE]))
                file.validate_unpacked_size(size)
            _, body = next(_iterate_elements(memoryview(zlib.decompress(body)), byte_order))
        _validate_variable(body, byte_order)


def _validate_variable(body: memoryview, byte_order: str) -> None:
    _, flags_size, flags = struct.unpack_from(f"{byte_order}III", body)
    array_class = flags & 0xFF
    if array_class not in _NUMBER_CLASSES and not flags & _LOGICAL:
        return  # it is never loaded
    # Flags, shape and name; a sparse matrix's rows and columns; real and imaginary values.
    count = 3 + 2 * (array_class == _SPARSE) + 1 + bool(flags & _COMPLEX)
    data_types = [data_type for data_type, _ in islice(_iterate_elements(body, byte_order), count)]
    is_complete = (
        flags_size == 8 and len(data_types) == count and _NUMBER_TYPES.issuperset(data_types[3:])
    )
    if not (is_complete and array_class in _NUMBER_CLASSES and data_types[0] == _FLAGS):
        raise ValueError("a variable is corrupt")


def _iterate_elements(data: memoryview, byte_order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield the data type and the bytes of each element in `data`."""
    offset = 0
    while offset < len(data):
        data_type, size = struct.unpack_from(f"{byte_order}II", data, offset)
        if data_type >> 16:  # a small one, which shares its eight bytes with its tag
            yield data_type & 0xFFFF, data[offset + 4 : offset + 8]
            offset += 8
        else:
            yield data_type, data[offset + 8 : offset + 8 + size]
            offset += 8 + size + (0 if data_type in (_VARIABLE, _COMPRESSED) else -size % 8)
