"""The command line: one thin module per command, imported only when that command runs."""

import os
import sys

from medalbench import __version__
from medalbench.cli import one_submission
from medalbench.core.errors import MedalbenchError, UsageError, unknown_name
from medalbench.core.progress import tell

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
        "generate": "Make competitions that no model has seen, from a secret key.",
        "tasks": "Write competitions as Harbor tasks.",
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
        "sweep": "Make a run for each combination in a matrix.",
        "status": "Show how far a run is.",
        "view": "Watch runs in a browser: conversations, logs, scores and resources.",
        "logs": "Print or follow one attempt's output.",
        "cancel": "End one attempt for good, and grade what is there.",
        "regrade": "Grade a run's submissions again.",
        "export": "Write a run's grades or trajectories for other tools.",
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
        "board": "Verify bundles, and write a leaderboard.",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Without `arguments` it takes the process's own, and may tune the process."""
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments, owns_process=arguments is None)
    except MedalbenchError as error:
        _fail(error)
    except OSError as error:
        _fail(MedalbenchError.from_os_error(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str], *, owns_process: bool) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("--verbose", "-v"):
        name, *rest = rest or ["--help"]
        rest.insert(0, "--verbose")
    if name in ("--help", "-h"):
        print(_overview())
    elif name == "--version":
        print(f"medalbench {__version__}")
    elif name in one_submission.ACTIONS and (call := one_submission.parse_plain_call(rest)):
        if owns_process:
            one_submission.tune_short_process()
        one_submission.ACTIONS[name](call)
        if owns_process:
            one_submission.end_short_process()
    elif name in SUMMARIES:
        from medalbench.cli.app import load_command

        load_command(name)(rest, prog_name=f"medalbench {name}")
    elif name.startswith("-"):
        raise UsageError(f"{name} stands before the command.", "Write: medalbench COMMAND [OPTIONS]")
    else:
        raise unknown_name("command", name, SUMMARIES, "See them all with: medalbench --help")


def _overview() -> str:
    lines = ["Usage: medalbench COMMAND [OPTIONS]", "", "Measure how well AI agents do machine-learning engineering."]
    for group, commands in COMMANDS.items():
        lines += ["", f"{group}:", *(f"  {name:15}{summary}" for name, summary in commands.items())]
    lines += ["", "Options:", f"  {'-v, --verbose':15}Log each step.", f"  {'--version':15}Print the version."]
    return "\n".join([*lines, "", "See `medalbench COMMAND --help` for a command's options."])


def _fail(error: MedalbenchError) -> None:
    if os.environ.get("MEDALBENCH_DEBUG"):
        raise error
    tell(f"error: {error.cause}\n{error.next_step}".strip())
    sys.exit(error.exit_status)
