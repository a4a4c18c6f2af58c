from types import SimpleNamespace

import pytest

from mrbfa.cli import run_command_line


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        status = run_command_line(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_command
