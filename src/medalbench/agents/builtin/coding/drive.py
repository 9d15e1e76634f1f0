"""Runs a coding agent on the attempt's task, and asks it to go on whenever it stops early."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading

import attempt
import processes
from programs import PROGRAMS, Program

_NOTE = f"Work in {attempt.CODE}. Nobody will answer questions. Stop only when you cannot improve your submission."
_GO_ON = f"You stopped, but the attempt is not over. Your work so far is in {attempt.CODE}. Go on improving it."
_MAX_IDLE_ROUNDS = 5
_MAX_FAILED_ROUNDS = 3
_SECONDS_TO_END = 5


class Driver:
    """A round is one start of the program. A step is a tool call, or the message that ends a round."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.steps = 0
        self.stopped = False
        path = os.pathsep.join(filter(None, [os.environ["PATH"], os.environ.get("AGENT_BIN")]))
        self.variables = {**os.environ, "PATH": path, "PWD": str(attempt.CODE), **program.variables}
        for name, text in program.files.items():
            (attempt.HOME / name).parent.mkdir(parents=True, exist_ok=True)
            (attempt.HOME / name).write_text(text, encoding="utf-8")

    def run(self, keep_going: bool) -> int:
        """The exit status of the last round."""
        opening = f"{attempt.briefing()}\n\n{_NOTE}\n"
        command, prompt = self.program.start, opening
        idle = failed = 0
        while True:
            before = self.steps
            status = self.round(command, prompt + attempt.what_is_left(self.steps))
            if self.stopped:
                return 0
            if not keep_going or (status and not self.steps):
                return status
            if status or not self.program.stops_by_tool:
                self.steps += 1
            idle = 0 if self.steps > before + 1 else idle + 1
            failed = failed + 1 if status and idle else 0
            used_up = self.steps >= attempt.step_limit() or processes.usable_seconds() <= 0
            if used_up or idle == _MAX_IDLE_ROUNDS or failed == _MAX_FAILED_ROUNDS:
                return status
            # A conversation that fails twice may be too long or damaged, so a new one begins.
            resume = self.program.resume if failed < _MAX_FAILED_ROUNDS - 1 else None
            command = resume or self.program.start
            prompt = f"{'' if resume else opening}{_GO_ON} {attempt.validate(attempt.SUBMISSION)[1]}\n"
            print(f"\n=== Asking it to go on. {attempt.what_is_left(self.steps)}", flush=True)

    def round(self, command: list[str], prompt: str) -> int:
        # A file, since one argument holds only 128 KiB, and a pipe that is not read would block.
        with tempfile.TemporaryFile() as prompt_file:
            prompt_file.write(prompt.encode())
            prompt_file.seek(0)
            process = subprocess.Popen(
                command,
                cwd=attempt.CODE,
                env=self.variables,
                stdin=prompt_file,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        # In a thread, since a child that was left in the background may hold the pipe open.
        reader = threading.Thread(target=self.count_steps, args=(process,), daemon=True)
        reader.start()
        try:
            process.wait(max(attempt.seconds_left() - _SECONDS_TO_END, attempt.seconds_left() * 0.9))
        except subprocess.TimeoutExpired:
            self.stop(process)
        status = process.wait()
        reader.join(_SECONDS_TO_END)
        return status if status >= 0 else 128 - status

    def count_steps(self, process: subprocess.Popen[bytes]) -> None:
        for line in process.stdout or ():
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            self.steps += len(re.findall(self.program.step, line.decode(errors="replace")))
            if self.steps >= attempt.step_limit():
                self.stop(process)

    def stop(self, process: subprocess.Popen[bytes]) -> None:
        self.stopped = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--keep-going", type=lambda text: text == "true")
    parser.add_argument("--command-timeout", type=int)
    parser.add_argument("--context-tokens", type=int)
    for flag in ("--api", "--reasoning-effort"):
        parser.add_argument(flag, type=lambda text: None if text == "default" else text)
    settings = parser.parse_args()
    program = PROGRAMS[os.environ["CODING_AGENT"]](os.environ["MODEL"], settings)
    sys.exit(Driver(program).run(settings.keep_going))


if __name__ == "__main__":
    main()
