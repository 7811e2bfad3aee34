import os
import ssl
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# So that a check inside a helper shows its values, as one in a test does.
pytest.register_assert_rewrite("support")

from support.home import AWKWARD, CORPUS, ROOT, Home  # noqa: E402
from support.needs import WINDOWS, has, require  # noqa: E402

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.register_profile("brief", settings.get_profile("quick"), max_examples=10)  # Wine is ten times slower
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "brief" if WINDOWS else "quick"))


def pytest_configure(config):
    config.addinivalue_line("markers", "corpus: runs on our awkward files, and on other people's real ones if present")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        require(*marker.args)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.getreports("skipped"))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:5} {reason}")
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    if not CORPUS.is_dir() and any("corpus" in report.keywords for report in reports):
        terminalreporter.write_line(
            f"No corpus at {CORPUS}: the tests on other people's real files did NOT run. "
            f"Only our own, in {AWKWARD.relative_to(ROOT)}, were used.",
            yellow=True,
        )


def skip_at_a_symlink(path, *_, **__):
    """Tests make their links with pathlib, which skillmcp never uses."""
    if not path.name.endswith("current"):  # pytest's own, which it can do without
        require("symlinks")


if WINDOWS:
    ssl.RAND_bytes(1)  # under Wine, OpenSSL cannot find its source of randomness with only a scratch home's variables
if not has("symlinks"):
    Path.symlink_to = skip_at_a_symlink


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")
