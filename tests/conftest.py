import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# So that a check inside a helper shows its values, as one in a test does.
pytest.register_assert_rewrite("support")

from support.home import AWKWARD, CORPUS, ROOT, Home  # noqa: E402
from support.needs import has, require  # noqa: E402

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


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


@pytest.fixture(autouse=not has("symlinks"))
def skip_at_the_first_symlink(monkeypatch):
    """Tests make their links with pathlib, which skillmcp never uses."""

    def symlink_to(path, *_, **__):
        if not path.name.endswith("current"):  # pytest's own, which it can do without
            require("symlinks")

    monkeypatch.setattr(Path, "symlink_to", symlink_to)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")
