"""A real PostgreSQL server of the tests' own, on loopback and in a temporary directory."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def run_server(user, password):
    """Yield the port, and a directory in which the server is able to write."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not initdb:
        pytest.skip("PostgreSQL is absent; run tests/install_programs.sh")
    owner = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as name:
        directory, data = Path(name), Path(name, "data")

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", data, *arguments]
            subprocess.run(command, user=owner, cwd=directory, check=True, timeout=120)

        (directory / "password").write_text(password)
        for path in (directory, directory / "password") if owner else ():
            shutil.chown(path, owner)
        login = "-U", user, "--pwfile=password", "--auth=scram-sha-256"
        run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield port, directory
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
