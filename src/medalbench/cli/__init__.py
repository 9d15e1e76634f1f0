"""The command line: one thin module per command, imported only when that command runs."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from medalbench.cli import one_submission
from medalbench.core.errors import MedalbenchError, UsageError, unknown_name
from medalbench.core.text import printable

if TYPE_CHECKING:
    import typer

# `NAME` is the function `command` in `medalbench.cli.commands.NAME`.
COMMANDS = {
    "Start": {
        "demo": "Prepare the starter suite, run the baseline agent and show the report.",
        "doctor": "Say which sandboxes, GPUs, credentials and disk space are here.",
        "list": "List competitions, with size, metric and known flaws.",
    },
    "Data": {
        "prepare": "Turn downloads into public data and hidden answers.",
        "new": "Make a competition from your own table.",
        "leaks": "Scan prepared data for leaked answers.",
    },
    "Grade": {
        "validate": "Say whether a submission is valid, without scoring it.",
        "grade-sample": "Grade one submission.",
        "grade": "Grade a JSONL list of submissions into a grading report.",
    },
    "Run": {
        "run": "Run an agent on competitions, each attempt in a sandbox.",
        "resume": "Finish a run that was stopped.",
        "status": "Show how far a run is.",
        "regrade": "Grade a run's submissions again.",
        "export": "Write a run as submission lists and grading reports.",
        "shell": "Open a shell in the sandbox that an agent gets.",
        "build": "Build an agent's image or environment.",
    },
    "Report": {
        "report": "Show medal rates with their error bars.",
        "compare": "Say whether run B is better than run A.",
    },
    "Check": {
        "audit": "Look for rule breaking and plagiarism in a run.",
        "review": "Confirm or clear an audit's finding.",
        "familiarity": "Measure how well a model already knows the competitions.",
        "bundle": "Pack a run so that others can check it.",
        "verify": "Check a bundle.",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Without `arguments` it takes the process's own, and may tune the process."""
    words = sys.argv[1:] if arguments is None else arguments
    try:
        _dispatch(words, owns_process=arguments is None)
    except MedalbenchError as error:
        _fail(error)
    except OSError as error:
        _fail(MedalbenchError.from_os_error(error))
    except (UnicodeEncodeError, RuntimeError) as error:
        if problem := _unusable_word(words, error):
            _fail(problem)
        raise
    except KeyboardInterrupt:
        sys.exit(130)


def _unusable_word(words: list[str], error: Exception) -> UsageError | None:
    """The argument that explains an error which any command can meet, wherever it stores a text or expands a path."""
    for word in words:
        if isinstance(error, UnicodeEncodeError) and any("\udc80" <= letter <= "\udcff" for letter in word):
            return UsageError(f"The argument {word!a} is not UTF-8, so it cannot be stored.", "Rename or retype it.")
        path = word.partition("=")[2] if word.startswith("--") else word
        if "home directory" in str(error) and os.path.expanduser(path).startswith("~"):  # noqa: PTH111
            return UsageError(f"{path} begins with a home folder that does not exist.", "Write the path in full.")
    return None


def _dispatch(arguments: list[str], *, owns_process: bool) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("--help", "-h"):
        print(_overview())
    elif name == "--version":
        from importlib.metadata import version

        print(f"medalbench {version('medalbench')}")
    elif name in one_submission.ACTIONS and (call := one_submission.parse_plain_call(rest)):
        if owns_process:
            one_submission.tune_short_process()
        one_submission.ACTIONS[name](call)
    elif name in SUMMARIES:
        load_command(name)(rest, prog_name=f"medalbench {name}")
    elif name.startswith("-"):
        raise UsageError(f"{name} stands before the command.", "Write: medalbench COMMAND [OPTIONS]")
    else:
        raise unknown_name("command", name, SUMMARIES, "See them all with: medalbench --help")


def load_command(name: str) -> "typer.Typer":
    import typer

    module = importlib.import_module(f"medalbench.cli.commands.{name.replace('-', '_')}")
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(module.command)
    return app


def _overview() -> str:
    lines = ["Usage: medalbench COMMAND [OPTIONS]", "", "Measure how well AI agents do machine-learning engineering."]
    for group, commands in COMMANDS.items():
        lines += ["", f"{group}:", *(f"  {name:14}{summary}" for name, summary in commands.items())]
    return "\n".join([*lines, "", "See `medalbench COMMAND --help` for a command's options, or --version."])


def _fail(error: MedalbenchError) -> None:
    if os.environ.get("MEDALBENCH_DEBUG"):
        raise error
    print(printable(f"error: {error.cause}\n{error.next_step}".strip()), file=sys.stderr)
    sys.exit(error.exit_status)
