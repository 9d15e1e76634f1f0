import pytest

from tests.support.cli import call
from tests.support.running import arguments


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--command", "echo \udcff"], "is not UTF-8"),
        (["--agent", "~no-such-user/agent"], "a home folder that does not exist"),
        (["--command", "true", "--scratch=~no-such-user"], "a home folder that does not exist"),
    ],
)
def test_an_argument_that_cannot_be_stored_or_expanded_is_a_wrong_call(tmp_path, flags, cause):
    done = call(*arguments(tmp_path / "run", None, *flags))

    assert done.returncode == 2
    assert cause in done.stderr
