"""Running the programs that the back ends depend on."""

import subprocess
from collections.abc import Mapping


def run_program(*command: str, variables: Mapping[str, str] | None = None, timeout: float = 120) -> tuple[str, str]:
    """A program's output, and the reason if it failed."""
    try:
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return "", f"no answer in {timeout:.0f} seconds"
    except OSError as error:
        return "", str(error)
    failure = last_lines(done.stderr) or f"exit status {done.returncode}"
    return done.stdout.strip(), failure if done.returncode else ""


def last_lines(output: str) -> str:
    """What a failed program said last, on one line, less the pointer to its --help."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and "--help'" not in line]
    return " ".join(lines[-3:]).rstrip(".")
