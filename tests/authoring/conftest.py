import pytest

from tests.support.authoring import Workshop


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)
