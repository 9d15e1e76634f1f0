import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def apart_from_the_user(tmp_path_factory):
    """Keep the tests away from the data, competitions and keys of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith("MEDALBENCH_") and not name.startswith("MEDALBENCH_TEST_")
            if ours or name.startswith(("KAGGLE_", "OPENAI_", "ANTHROPIC_")):
                patch.delenv(name)
        patch.setenv("MEDALBENCH_DATA_DIR", str(tmp_path_factory.mktemp("default-data")))
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.mktemp('docker')}/no-daemon.sock")
        patch.setenv("MEDALBENCH_OFFLINE", "1")
        yield
