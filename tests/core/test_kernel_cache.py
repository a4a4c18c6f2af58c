"""Compiled kernels are reused, and a damaged, stale or unwritable cache only costs time."""

import runpy

import pytest

from mrbfa.core import kernel_cache

pytestmark = pytest.mark.slow

KERNEL_SOURCE = """
from mrbfa.core.jit import jit_kernel

@jit_kernel
def add_one(value):
    return value + 1
"""


@pytest.fixture
def call_kernel(tmp_path, monkeypatch):
    """Return a function that loads the kernel anew, calls it, and says whether it was cached."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)

    def call_kernel():
        kernel_cache._hash_sources.cache_clear()
        kernel = runpy.run_path(tmp_path / "kernel.py")["add_one"]
        assert kernel(2) == 3
        return bool(kernel.stats.cache_hits)

    return call_kernel


def test_second_load_reuses_the_entry(call_kernel):
    assert [call_kernel(), call_kernel()] == [False, True]


@pytest.mark.parametrize("size", [0, 10, 500])
def test_truncated_entry_is_compiled_again(call_kernel, tmp_path, size):
    call_kernel()
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:size])
    assert [call_kernel(), call_kernel()] == [False, True]


def test_change_in_a_sibling_module_invalidates_the_entry(call_kernel, tmp_path):
    call_kernel()
    (tmp_path / "helper.py").write_text("LIMIT = 2\n")
    assert not call_kernel()


def test_kernel_runs_when_the_directory_cannot_be_created(call_kernel, tmp_path):
    (tmp_path / "cache").write_text("a file in the way of the directory")
    assert [call_kernel(), call_kernel()] == [False, False]


def test_bundled_entry_is_used(call_kernel, tmp_path, monkeypatch):
    call_kernel()
    bundled_directory = (tmp_path / "cache").rename(tmp_path / "bundled")
    monkeypatch.setattr(kernel_cache, "BUNDLED_DIRECTORY", bundled_directory)
    assert call_kernel()
