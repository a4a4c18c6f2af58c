import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

# Seeded, and with no deadline because a kernel's first call compiles it.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("MRBFA_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def public_data():
    """The directory of the public data sets, which the project does not ship."""
    directory = Path(os.environ.get("MRBFA_SHARED", ROOT.parent / "shared")) / "data"
    if not directory.is_dir():
        pytest.skip("the public data sets are absent; set MRBFA_SHARED to the parent directory")
    return directory


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MRBFA_CACHE", str(tmp_path_factory.mktemp("cache")))
