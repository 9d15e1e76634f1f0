import logging

import pytest

from medalbench.core.logs import logs_shown
from tests.support.cli import call

LIST = ["-c", "starter-diabetes", "--json"]


@pytest.mark.parametrize("words", [["--verbose", "list", *LIST], ["-v", "list", *LIST], ["list", *LIST, "--verbose"]])
def test_verbose_logs_on_standard_error_and_changes_no_result(words):
    verbose, quiet = call(*words), call("list", *LIST)

    assert "INFO medalbench." in verbose.stderr
    assert (verbose.returncode, verbose.stdout, quiet.stderr) == (0, quiet.stdout, "")


def test_verbose_shows_where_an_error_arose_and_keeps_its_message_and_status():
    verbose, quiet = (call(*flag, "grade-sample", "a.csv", "no-such-id") for flag in (["--verbose"], []))

    assert "Traceback" in verbose.stderr and "Traceback" not in quiet.stderr
    assert verbose.stderr.endswith(quiet.stderr)
    assert verbose.returncode == quiet.returncode == 2


def test_the_value_of_another_option_is_not_taken_for_verbose():
    done = call("list", "-c", "--verbose")

    assert done.stderr.startswith("error: There is no competition named '--verbose'")


def test_a_log_line_cannot_drive_the_terminal_and_libraries_stay_silent(capsys):
    with logs_shown():
        logging.getLogger("medalbench.test").debug("%s", "\x1b[2J")
        logging.getLogger("httpx").info("a signed address")

    assert capsys.readouterr().err.endswith("DEBUG medalbench.test: \\x1b[2J\n")
