import os

import pytest
from hypothesis import HealthCheck, settings

# So that a check inside a helper shows its values, as one in a test does.
pytest.register_assert_rewrite("support")

from support.home import AWKWARD, CORPUS, ROOT, Home  # noqa: E402

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_configure(config):
    config.addinivalue_line("markers", "corpus: runs on our awkward files, and on other people's real ones if present")


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    if not CORPUS.is_dir() and any("corpus" in report.keywords for report in reports):
        terminalreporter.write_line(
            f"No corpus at {CORPUS}: the tests on other people's real files did NOT run. "
            f"Only our own, in {AWKWARD.relative_to(ROOT)}, were used.",
            yellow=True,
        )


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")
