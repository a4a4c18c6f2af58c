"""Decorators that compile numba functions with the project's settings."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit

from mrbfa.core.kernel_cache import KernelCache

# In a kernel, int() keeps a value's width, and each width compiles a callee once more.
to_int64 = cast(Callable[[Any], int], np.int64)


def jit_kernel[Function: Callable[..., Any]](
    function: Function, allocates: bool = True
) -> Function:
    """Compile `function` on first use, cache the machine code on disk and release the GIL.

    A kernel may call compiled functions from its own directory and from `SHARED_SOURCES`.
    """
    dispatcher = njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def jit_loop[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as a `jit_kernel` with no reference counts. It must not allocate."""
    return jit_kernel(function, allocates=False)


def jit_helper[Function: Callable[..., Any]](function: Function, inline: bool = False) -> Function:
    """Compile `function` for calls from kernels only. It must not allocate arrays."""
    # With no Python wrapper and no reference counting, it compiles and runs faster.
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(error_model="numpy", forceinline=inline, **options)(function))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as a `jit_helper` that is inlined into each caller."""
    return jit_helper(function, inline=True)
