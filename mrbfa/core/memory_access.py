"""Machine instructions on a contiguous array's memory, for use inside kernels only."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic


def _get_address(context: Any, builder: Any, array: Any, arguments: Any, bit_count: int) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(bit_count).as_pointer())


def _convert_byte_order(builder: Any, word: Any) -> Any:
    return word if sys.byteorder == "little" else builder.bswap(word)


def _resolve_prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address, flag = _get_address(context, builder, array, arguments, 8), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # a read of data, to keep

    return types.void(array, types.int64), emit


def _resolve_load_word(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _get_address(context, builder, array, arguments, 64)
        return _convert_byte_order(builder, builder.load(address, align=1))

    return types.uint64(array, types.int64), emit


def _resolve_store_word(_: Any, array: Any, offset: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _get_address(context, builder, array, arguments, 64)
        builder.store(_convert_byte_order(builder, arguments[2]), address, align=1)

    return types.void(array, types.int64, types.uint64), emit


# Starts to load `array.flat[index]` into the processor's cache. Any index is safe.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_resolve_prefetch))
# These access the 8 bytes of `array` from `offset`, first byte lowest. All 8 must exist.
load_word = cast(Callable[[Any, int], np.uint64], intrinsic(_resolve_load_word))
store_word = cast(Callable[[Any, int, np.uint64], None], intrinsic(_resolve_store_word))
