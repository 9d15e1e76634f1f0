from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.sandboxes import rig_of


@pytest.fixture(scope="session")
def rigs():
    """Makes each back end's image once, however the tests are ordered."""
    with ExitStack() as stack:
        yield cache(lambda name, kind: stack.enter_context(rig_of(name, kind)))


@pytest.fixture
def rig(request, rigs):
    return rigs(*request.param)
