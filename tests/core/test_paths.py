import os
from hashlib import sha256

import pytest

from mrbfa.core import paths


@pytest.fixture
def read_paths(monkeypatch):
    """The files that are hashed, however small."""
    names, file_digest = [], paths.file_digest
    monkeypatch.setattr(paths, "MIN_REMEMBERED_BYTES", 0)
    monkeypatch.setattr(
        paths, "file_digest", lambda f, name: names.append(f.name) or file_digest(f, name)
    )
    return names


def test_only_a_recheck_of_a_settled_file_skips_reading(tmp_path, monkeypatch, read_paths):
    (path := tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(paths, "time_ns", lambda: path.stat().st_ctime_ns + 1000)
    for is_recheck in (False, True):
        paths.compute_digest(path, is_recheck=is_recheck)
    assert len(read_paths) == 2  # it was written too recently to trust its timestamps
    monkeypatch.setattr(paths, "time_ns", lambda: 2**63)
    digests = {paths.compute_digest(path, is_recheck=flag) for flag in (False, True, False)}
    assert (digests, len(read_paths)) == ({sha256(b"old").hexdigest()}, 4)


def test_recheck_notices_a_change_that_keeps_size_and_mtime(tmp_path, monkeypatch, read_paths):
    monkeypatch.setattr(paths, "time_ns", lambda: 2**63)
    (path := tmp_path / "a").write_bytes(b"old")
    paths.compute_digest(path)
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"new")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert paths.compute_digest(path, is_recheck=True) == sha256(b"new").hexdigest()
