"""Starting commands in the sandbox, and capturing their output for the host."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

# A command whose output exceeds what is kept by this much is killed.
_FLOOD_BYTES = 2**26
_STAT_FIELDS = {"parent": 1, "session": 3}
_KILLED = 128 + signal.SIGKILL


class CannotStartError(Exception):
    def __init__(self, program: str, error: Exception) -> None:
        super().__init__(f"Cannot start {program}: {getattr(error, 'strerror', error)}")
        self.code = 127 if isinstance(error, FileNotFoundError) else 126


class Children:
    """The launcher inherits every orphan, so one thread reaps all processes and reports those that it started."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        self.home = ""
        # Held while a command is started, and for good by whoever ends the sandbox.
        self.lock = threading.RLock()
        self._on_exit: dict[int, Callable[[int], object]] = {}
        self._started = threading.Event()

    def start(self, argv: list[str], on_exit: Callable[[int], object], **options: Any) -> subprocess.Popen[bytes]:
        with self.lock:
            try:
                process = subprocess.Popen(argv, env=self.variables, cwd=self.home, **options)
            except (OSError, ValueError) as error:
                raise CannotStartError(argv[0], error) from error
            process.returncode = 0  # Or Popen would take the exit status before `reap` does.
            self._on_exit[process.pid] = on_exit
        self._started.set()
        return process

    def reap(self) -> NoReturn:
        while True:
            try:
                pid, status = os.wait()
            except ChildProcessError:
                self._started.wait()
                self._started.clear()
                continue
            with self.lock:
                on_exit = self._on_exit.pop(pid, None)
            if on_exit:
                on_exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


class Capture:
    """The start and the end of a stream."""

    def __init__(self, stream: IO[bytes] | None, limit: int) -> None:
        assert stream
        self.stream, self.open, self.dropped = stream, True, 0
        self._kept, self._limit = bytearray(), limit

    def fileno(self) -> int:
        return self.stream.fileno()

    def read(self) -> None:
        # One read empties a pipe of the largest size that an ordinary user can set.
        block = os.read(self.fileno(), 2**20)
        self.open = bool(block)
        self._kept += block
        excess = max(0, len(self._kept) - self._limit)
        del self._kept[self._limit // 2 : self._limit // 2 + excess]
        self.dropped += excess

    def content(self) -> bytes:
        if self.dropped:
            middle = self._limit // 2
            self._kept[middle:middle] = f"\n[{self.dropped:,} bytes of output left out]\n".encode()
        return bytes(self._kept)

    def discard_rest(self) -> None:
        """A background process may still write here, and must neither block nor get a broken pipe."""
        with self.stream:
            while self.stream.read(2**16):
                pass


def serve_command(channel: socket.socket, children: Children) -> None:
    """Read one command from the host, run it, and reply with its result."""
    with suppress(OSError, ValueError, RuntimeError), channel, channel.makefile("rb") as incoming:
        request = json.loads(incoming.readline())
        try:
            result, streams = _run(request, incoming.read(request["stdin"]), channel, children)
        except CannotStartError as error:
            result, streams = {"code": error.code}, [b"", f"{error}\n".encode(errors="replace")]
        header = json.dumps({**result, "sizes": [len(stream) for stream in streams]})
        channel.sendall(b"".join([header.encode(), b"\n", *streams]))


def _run(
    request: dict[str, Any], stdin: bytes, channel: socket.socket, children: Children
) -> tuple[dict[str, Any], list[bytes]]:
    exited, notifier = socket.socketpair()

    def on_exit(code: int) -> None:
        with suppress(OSError), notifier:
            notifier.send(bytes([code]))

    with exited:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = children.start(request["argv"], on_exit, bufsize=0, start_new_session=True, **pipes)
        assert process.stdin
        if stdin:
            threading.Thread(target=_feed, args=(process.stdin, stdin), daemon=True).start()
        else:
            process.stdin.close()
        captures = [Capture(stream, request["max_output"]) for stream in (process.stdout, process.stderr)]
        ending = _capture(captures, exited, channel, request["timeout"])
        while ending != "exited" and kill_where("session", process.pid):
            time.sleep(0.001)
        code = exited.recv(1)[0] if ending == "exited" else _KILLED
    for _ in range(2):  # What is left in each pipe, and then its end.
        _read_ready(captures, [], 0)
    for capture in captures:
        if capture.open:
            threading.Thread(target=capture.discard_rest, daemon=True).start()
        else:
            capture.stream.close()
    result = {"code": code, "timed_out": ending == "timed out", "truncated": any(each.dropped for each in captures)}
    return result, [capture.content() for capture in captures]


def _capture(captures: list[Capture], exited: socket.socket, channel: socket.socket, timeout: float | None) -> str:
    """Read until the command exits or has to be killed, and say which."""
    deadline = time.monotonic() + (1e9 if timeout is None else timeout)
    while sum(capture.dropped for capture in captures) < _FLOOD_BYTES:
        ready = _read_ready(captures, [exited, channel], min(3600, max(0, deadline - time.monotonic())))
        if exited.fileno() in ready:
            return "exited"
        if channel.fileno() in ready:
            return "host left"
        if time.monotonic() >= deadline:
            return "timed out"
    return "flooded"


def _read_ready(captures: list[Capture], sockets: list[socket.socket], timeout: float) -> set[int]:
    waiting = select.poll()
    for descriptor in [*(each.fileno() for each in captures if each.open), *(each.fileno() for each in sockets)]:
        waiting.register(descriptor, select.POLLIN)
    ready = {descriptor for descriptor, _ in waiting.poll(timeout * 1000)}
    for capture in captures:
        if capture.fileno() in ready:
            capture.read()
    return ready


def _feed(pipe: IO[bytes], content: bytes) -> None:
    rest = memoryview(content)
    with suppress(OSError), pipe:
        while rest:
            rest = rest[pipe.write(rest) :]


def kill_where(field: str, value: int) -> bool:
    """Kill each live process with this `parent` or `session`, and say whether there was one."""
    found = False
    for entry in Path("/proc").iterdir():
        with suppress(OSError, ValueError, IndexError):
            pid, stat = int(entry.name), (entry / "stat").read_bytes().rpartition(b")")[2].split()
            if int(stat[_STAT_FIELDS[field]]) == value:
                os.kill(pid, signal.SIGKILL)
                found |= stat[0] not in (b"Z", b"D")
    return found
