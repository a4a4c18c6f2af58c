"""A small file that asks for too much is refused quickly, under a cap on memory and time."""

import gzip
import json
import resource
import struct
import zlib

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csc_array

from tests.sources.support import (
    make_edited_xlsx,
    make_mat,
    make_ods,
    make_ods_row,
    make_parquet,
    make_xlsx,
    write_file,
)
from tests.support import run_mrbfa

pytestmark = pytest.mark.slow

MEGABYTE = bytes(2**20)
UNPACKED_LIMIT, DIMENSION_LIMIT = "the limit of 1,024 MB", "the limit of 5,000,000 each"
GRID = [["id", "a"], ["Ann", 1]]
MTX = "%%MatrixMarket matrix {} integer general\n{}\n"
RESOURCE_LIMITS = {
    resource.RLIMIT_DATA: 900 * 2**20,
    resource.RLIMIT_CPU: 30,
}  # less than any would take


def inflate_member_size(data):
    """ZIP readers stop at the size that a member declares, so that size is what counts."""
    offset = data.rindex(b"PK\x01\x02") + 24
    return data[:offset] + struct.pack("<I", 2**31) + data[offset + 4 :]


def make_large_variable():
    compressor = zlib.compressobj()
    first, later_block = (
        compressor.compress(MEGABYTE) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in "12"
    )
    compressed = first + later_block * 2000
    return make_mat()[:128] + struct.pack("=II", 15, len(compressed)) + compressed


def make_long_list(count):
    return "id,c\nAnn," + "|".join(map(str, range(count)))


LIST = {"layout": "records", "columns": {"c": {"scale": "list", "separator": "|"}}}
CASES = {
    "packed.csv.gz": (lambda: gzip.compress(MEGABYTE) * 4000, {}, UNPACKED_LIMIT),
    "packed.xlsx": (lambda: inflate_member_size(make_xlsx(S=GRID)), {}, UNPACKED_LIMIT),
    "packed.ods": (lambda: inflate_member_size(make_ods(S=GRID)), {}, UNPACKED_LIMIT),
    "packed.mat": (make_large_variable, {}, UNPACKED_LIMIT),
    "low.xlsx": (lambda: make_edited_xlsx(GRID, 'r="2"', 'r="2000000000"'), {}, "2,000,000 rows"),
    "repeats.ods": (
        lambda: make_ods(S=make_ods_row(["x"] * 99, 10**9)),
        {},
        "limit of 50,000,000 cells",
    ),
    "sides.mtx": (lambda: MTX.format("coordinate", "2000000000 9 0"), {}, DIMENSION_LIMIT),
    "dense.mtx": (lambda: MTX.format("array", "900000 900000"), {}, "810,000,000,000 entries"),
    "entries.mtx": (
        lambda: MTX.format("coordinate", "9 9 9000000000"),
        {},
        "9,000,000,000 entries",
    ),
    "sides.cxt": (lambda: "B\n\n2000000000\n2000000000\n\na\n", {}, DIMENSION_LIMIT),
    "sides.mat": (lambda: make_mat(M=csc_array((2 * 10**9, 2))), {}, DIMENSION_LIMIT),
    "dense.mat": (
        lambda: make_mat(M=np.eye(7)).replace(
            struct.pack("=ii", 7, 7), struct.pack("=i", 10**6) * 2
        ),
        {},
        "MATLAB file",
    ),
    "ragged.csv": (lambda: "c," * 30_000 + "\n" + "r\n" * 30_000, {}, "500,000,000 cells"),
    "cells.parquet": (
        lambda: make_parquet(
            **dict.fromkeys(map(str, range(501)), pl.repeat(None, 10**6, eager=True))
        ),
        {},
        "500,000,000 cells",
    ),
    "scaled.csv": (lambda: make_long_list(200_001), LIST, "200,001 attributes, past the limit"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    """One process reads them all, since it lists the errors of all tables together."""
    directory = tmp_path_factory.mktemp("limits")
    for name, (make, _, _) in CASES.items():
        write_file(directory / name, make())
    tables = {name: {"file": name} | keys for name, (_, keys, _) in CASES.items()}
    write_file(directory / "s.yaml", json.dumps({"version": 1, "tables": tables}, indent=1))
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    process = run_mrbfa(
        "check", "s.yaml", cwd=directory, env=one_thread, limits=RESOURCE_LIMITS, timeout=120
    )
    assert process.returncode == 2, process.stderr
    return process.stderr.splitlines()


@pytest.mark.parametrize("name", CASES)
def test_error_names_limit(messages, name):
    _, keys, limit = CASES[name]
    [line] = [line for line in messages if line.startswith("s.yaml" if keys else name)]
    assert limit in line
