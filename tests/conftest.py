import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# On tables this small, idle threads only spin on the cores that other tests need. It must precede NumPy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Make the folder behind `tests.support.data.common_folder`. Workers inherit its name."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="medalbench-tests-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.chmod(folder.name, 0o755)  # noqa: PTH101
        os.environ["MEDALBENCH_TEST_COMMON_DIR"] = folder.name


@pytest.fixture(autouse=True, scope="session")
def apart_from_the_user(tmp_path_factory):
    """Keep the tests away from the data, competitions, keys and runs of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith("MEDALBENCH_") and not name.startswith("MEDALBENCH_TEST_")
            if ours or name.startswith(("KAGGLE_", "OPENAI_", "ANTHROPIC_")):
                patch.delenv(name)
        patch.setenv("MEDALBENCH_DATA_DIR", str(tmp_path_factory.mktemp("default-data")))
        patch.setenv("MEDALBENCH_AGENTS_DIR", str(tmp_path_factory.mktemp("installed-agents")))
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.mktemp('docker')}/no-daemon.sock")
        patch.setenv("MEDALBENCH_POOL", f"tests-{os.urandom(8).hex()}")
        patch.setenv("MEDALBENCH_OFFLINE", "1")
        yield


@pytest.fixture(autouse=True, scope="session")
def without_waiting_for_the_disk():
    """Only a power cut tells a flushed file from a cached one, and no test makes one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield
