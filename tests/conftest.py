import os

import pytest
from hypothesis import HealthCheck, settings

# So that a check inside a helper shows its values, as one in a test does.
pytest.register_assert_rewrite("support")

from support.home import Home  # noqa: E402

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")
