"""A kernel's cache entry is valid only if its hash covers all compiled code that it calls."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import mrbfa
from mrbfa.core.kernel_cache import SHARED_SOURCES


def get_path(dispatcher):
    return Path(inspect.getfile(dispatcher.py_func))


@pytest.mark.slow
def test_kernels_call_only_their_directory_and_the_shared_sources():
    names = [module.name for module in pkgutil.walk_packages(mrbfa.__path__, "mrbfa.")]
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    callers = {v for module in modules for v in vars(module).values() if isinstance(v, Dispatcher)}
    calls = [
        (get_path(caller), get_path(callee))
        for caller in callers
        for name in caller.py_func.__code__.co_names
        if isinstance(callee := caller.py_func.__globals__.get(name), Dispatcher)
    ]
    assert calls
    assert not {
        (caller, callee)
        for caller, callee in calls
        if callee.parent != caller.parent and callee not in SHARED_SOURCES
    }
