"""The two commands, their inputs, and measuring one process.

Linux counts this process's memory into each child's peak, so it imports no large library and holds no large file.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]

OURS = [sys.executable, "-m", "medalbench"]
_TINY_SCALE = 0.01


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    status: int
    output: str


@dataclass
class Bench:
    peer: list[str]
    script: Path
    inputs: Path
    scratch: Path
    scale: float | None
    missed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        program = shutil.which(self.peer[0]) or sys.exit(f"Cannot find the peer's command, {self.peer[0]}.")
        self.peer = [str(Path(program).absolute()), *self.peer[1:]]

    def expect(self, met: bool, target: str) -> None:
        if not met:
            self.missed.append(target)

    def workloads(self, scale: float = 1, *, download: bool = False) -> Path:
        folder = self.inputs / f"{'download' if download else 'scale'}-{scale:g}"
        if not folder.exists():
            print(f"Writing the inputs in {folder}", file=sys.stderr)
            draft = folder.with_name("draft")
            shutil.rmtree(draft, ignore_errors=True)
            self.run([sys.executable, self.script, draft, "--scale", str(scale), *["--download"] * download])
            draft.rename(folder)
        return folder

    def compile_bytecode(self) -> None:
        """Grading tiny inputs makes each side compile what it imports, into the scratch folder."""
        folder = self.workloads(_TINY_SCALE)
        print("Compiling both sides' bytecode", file=sys.stderr)
        for competition in competitions_in(folder):
            for side in (OURS, self.peer):
                self.run(grade_command(side, folder, competition))

    def run(self, command: Command, *, check: bool = True, **variables: str) -> Measured:
        environment = os.environ | variables | {"PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            began = time.perf_counter()
            child = subprocess.Popen(
                command, cwd=self.scratch, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            measured = Measured(seconds, usage.ru_maxrss * 1024 / 1e6, child.returncode, output.read())
        if check and measured.status:
            sys.exit(f"{shlex.join(map(str, command))} failed:\n{measured.output[-2000:]}")
        return measured

    def take_turns(self, *commands: Command, rounds: int = 5, patience: float = 8) -> list[Measured]:
        """Each command's run of median time. One that has used `patience` seconds is not repeated."""
        runs: list[list[Measured]] = [[] for _ in commands]
        for _ in range(rounds):
            for command, done in zip(commands, runs, strict=True):
                if sum(run.seconds for run in done) < patience:
                    done.append(self.run(command))
        return [sorted(done, key=lambda run: run.seconds)[(len(done) - 1) // 2] for done in runs]


def competitions_in(workloads: Path) -> list[str]:
    return sorted(path.stem for path in (workloads / "submissions").glob("*.csv"))


def grade_command(side: Command, workloads: Path, competition: str, file: Path | None = None) -> Command:
    file = file or workloads / "submissions" / f"{competition}.csv"
    return [*side, "grade-sample", file, competition, "--data-dir", workloads / "data"]


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
