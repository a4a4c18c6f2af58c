"""Task results as bytes that hold data and never code: JSON, then the bytes of plain arrays."""

import json
from collections.abc import Buffer
from dataclasses import fields, is_dataclass
from fractions import Fraction
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

_SPARSE_TYPES = {"csr": csr_array, "csc": csc_array}
_ALIGNMENT = 16
_LENGTH_BYTES = 8

# The tuples of names that have been decoded, by their bytes. Several results share each.
type NamesMemo = dict[bytes, tuple[str, ...]]


def encode_value(value: object) -> list[Buffer]:
    """Serialize `value`: scalars, arrays, sparse arrays, tuples, dicts and our dataclasses.

    Returns:
        The parts to concatenate. They are views of the arrays in `value`, not copies.
    """
    arrays: list[NDArray[np.uint8]] = []
    text = json.dumps(_encode_node(value, arrays)).encode()
    header = np.frombuffer(len(text).to_bytes(_LENGTH_BYTES) + text, np.uint8)
    parts = ((array.data, bytes(-len(array) % _ALIGNMENT)) for array in (header, *arrays))
    return [part for pair in parts for part in pair]


def decode_value(data: Buffer, names_memo: NamesMemo) -> Any:
    """Invert `encode_value`. Arrays are views of `data`, and names are shared by `names_memo`.

    Raises:
        ValueError: If `data` names anything but an mrbfa dataclass, or a dtype that holds objects.
    """
    return _Decoder(memoryview(data), names_memo).decode_document()


def _encode_node(value: Any, arrays: list[NDArray[np.uint8]]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value.ravel("A").view(np.uint8))
        return ["array", value.dtype.str, value.shape, "F" if np.isfortran(value) else "C"]
    if isinstance(value, csr_array | csc_array):
        parts = [_encode_node(item, arrays) for item in (value.data, value.indices, value.indptr)]
        return [value.format, *map(int, value.shape), parts]
    if isinstance(value, tuple):
        if (text := _join_names(value)) is not None:
            arrays.append(np.frombuffer(text, np.uint8))
            return ["names", len(text)]
        return ["tuple", [_encode_node(item, arrays) for item in value]]
    if isinstance(value, dict):
        return ["dict", [_encode_node(item, arrays) for item in value.items()]]
    if isinstance(value, Fraction):
        return ["fraction", str(value)]
    # Temporary paths take no part in comparison, and so none in a value's hash.
    names = (field.name for field in fields(value) if field.compare)
    members = {name: _encode_node(getattr(value, name), arrays) for name in names}
    return ["record", type(value).__module__, type(value).__name__, members]


def _join_names(values: tuple[Any, ...]) -> bytes | None:
    """Return the strings `values` between NULs, or None if that cannot represent them."""
    try:
        text = "\0".join(values)
    except TypeError:
        return None
    return text.encode(errors="surrogatepass") if text.count("\0") == len(values) - 1 else None


class _Decoder:
    def __init__(self, data: memoryview, names_memo: NamesMemo) -> None:
        self._data, self._names_memo = data, names_memo

    def decode_document(self) -> Any:
        header = self._read_bytes(_LENGTH_BYTES + int.from_bytes(self._data[:_LENGTH_BYTES]))
        return self._decode_node(json.loads(bytes(header[_LENGTH_BYTES:])))

    def _read_bytes(self, size: int) -> memoryview:
        part, self._data = self._data[:size], self._data[size + -size % _ALIGNMENT :]
        return part

    def _decode_node(self, node: Any) -> Any:
        match node:
            case ["array", dtype, shape, order]:
                data = self._read_bytes(prod(shape) * np.dtype(dtype).itemsize)
                return np.frombuffer(data, dtype).reshape(shape, order=order)
            case ["csr" | "csc" as kind, row_count, column_count, parts]:
                arrays = tuple(map(self._decode_node, parts))
                return _SPARSE_TYPES[kind](arrays, shape=(row_count, column_count))
            case ["names", size]:
                if (text := bytes(self._read_bytes(size))) not in self._names_memo:
                    self._names_memo[text] = tuple(text.decode(errors="surrogatepass").split("\0"))
                return self._names_memo[text]
            case ["tuple", items]:
                return tuple(map(self._decode_node, items))
            case ["dict", items]:
                return dict(map(self._decode_node, items))
            case ["fraction", text]:
                return Fraction(text)
            case ["record", module, name, items]:
                members = {key: self._decode_node(item) for key, item in items.items()}
                return _resolve_dataclass(module, name)(**members)
        return node


def _resolve_dataclass(module: str, name: str) -> type:
    record_type = (
        getattr(import_module(module), name, None) if module.startswith("mrbfa.") else None
    )
    if not (isinstance(record_type, type) and is_dataclass(record_type)):
        raise ValueError(f"{module}.{name} is not an mrbfa dataclass.")
    return record_type
