"""The host's side of the launcher: starting it through any back end, watching it, and ending it."""

import json
import os
import signal
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

from medalbench.sandboxes.cgroups import ControlGroup, in_scope, kernel_limits
from medalbench.sandboxes.environment import Environment
from medalbench.sandboxes.home import HOME, runtime_dir, standard_variables
from medalbench.sandboxes.meter import Meter, pause_after
from medalbench.sandboxes.output import Output
from medalbench.sandboxes.programs import last_lines
from medalbench.sandboxes.protocol import GATEWAY_PORT, MAX_OUTPUT, ExecResult, Exit, Load, Request, SandboxError

_KILLED = 128 + signal.SIGKILL
# Apptainer may unpack a whole image first.
_START_SECONDS = 900
_END_SECONDS = 60
# The time between two samples, while the agent works and once it has long been idle.
_BUSY_SECONDS, _IDLE_SECONDS = 0.1, 1.0
_MOST_DESCRIPTORS = 32


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How a back end gets the launcher running."""

    arguments: Sequence[str]
    # The variables of that command itself, and those that the back end adds for the agent.
    host_variables: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    environment: Environment | None
    home: str = HOME
    # Set where the sandbox has no network namespace, and so no port 5000 of its own.
    listener: socket.socket | None = None
    # Rewrites the contract's paths and port in a command, where the sandbox has others.
    translate: Callable[[str], str] = str
    # Set where an engine makes the sandbox's control group.
    has_own_cgroup: bool = False
    # Set where the kernel counts the sandbox's processes apart from the user's others, so that `ulimit -u` holds them.
    counts_own_processes: bool = False


class Session:
    """The `Handle` of every back end."""

    def __init__(self, request: Request, launch: Launch) -> None:
        self._request = request
        self._translate = launch.translate
        self._contained = launch.listener is None
        self._output = Output(request.log, request.max_log_size, request.mask) if request.log else None
        self._launcher: psutil.Process | None = None
        self._control: socket.socket | None = None
        self._killed = self._out_of_memory = self._too_many_processes = False
        self._peak = 0
        self._code: int | None = None
        self._ended = threading.Event()
        self._start(request, launch)
        self.enforced = self._cgroup.enforced
        # That limit does not bind root.
        if request.processes and launch.counts_own_processes and os.getuid() != 0:
            self.enforced.add("processes")
        threading.Thread(target=self._watch, daemon=True).start()

    def exec(
        self, argv: Sequence[str], timeout: float | None = None, *, stdin: bytes = b"", max_output: int = MAX_OUTPUT
    ) -> ExecResult:
        assert self._control
        request = {"argv": list(map(self._translate, argv)), "timeout": timeout, "max_output": max_output}
        channel, far_end = socket.socketpair()
        with channel, channel.makefile("rb") as reply, suppress(OSError, ValueError):
            with far_end:
                socket.send_fds(self._control, [b"x"], [far_end.fileno()])
            channel.sendall(json.dumps({**request, "stdin": len(stdin)}).encode() + b"\n" + stdin)
            fields = json.loads(reply.readline(1024))
            stdout, stderr = (reply.read(size) for size in fields.pop("sizes"))
            return ExecResult(stdout=stdout, stderr=stderr, **fields)
        # The caller will ask whether the sandbox has ended, which is known a moment after the launcher is gone.
        self._ended.wait(None if self._killed else 2)
        return ExecResult(_KILLED)

    def wait(self, timeout: float | None = None) -> Exit | None:
        if not self._ended.wait(timeout):
            return None
        if self._code is None and not self._killed:
            raise SandboxError("The sandbox was ended from outside.", "Look in the machine's log for what killed it.")
        return self._exit()

    @property
    def load(self) -> Load:
        return self._meter.load

    def measure(self) -> Load:
        return self._meter.measure(recount=True)

    def deleted_bytes(self) -> int:
        return self._meter.deleted_bytes()

    def kill(self) -> Exit:
        if not self._ended.is_set():
            self._killed = True
            self._disconnect()
            self._ended.wait()
        return self._exit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def _exit(self) -> Exit:
        code = _KILLED if self._code is None else self._code
        return Exit(code, self._out_of_memory, self._peak, self._too_many_processes)

    def _start(self, request: Request, launch: Launch) -> None:
        with socket.socket(socket.AF_UNIX) as server:
            try:
                _bind(server, runtime_dir(request))
                self._process = _spawn(request, launch, self._output)
            except OSError as error:
                raise SandboxError(f"Cannot start the sandbox: {error}.", "Run: medalbench doctor") from error
            finally:
                if self._output:
                    os.close(self._output.pipe)
            started = False
            try:
                with suppress(OSError):
                    started = self._handshake(server, _settings(request, launch))
            finally:
                if not started:
                    server.close()
                    last_output = self._await_exit(timeout=2)
        if not started:
            reason = last_lines(last_output) or f"{launch.arguments[0]} did not get as far as the agent"
            raise SandboxError(f"The sandbox did not start: {reason}.", "Run: medalbench doctor")

    def _handshake(self, server: socket.socket, settings: bytes) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        server.settimeout(0.05)
        while not self._control:
            if self._process.poll() is not None or time.monotonic() > deadline:
                return False
            with suppress(TimeoutError):
                self._control, _ = server.accept()
        server.close()
        # The kernel gives the launcher's id as we see it, whatever namespaces and daemons lie between.
        pid, _, _ = struct.unpack("3i", self._control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        with suppress(psutil.Error):
            self._launcher = psutil.Process(pid) if pid else None
        self._cgroup = ControlGroup(pid, self._request)
        self._control.settimeout(_START_SECONDS)
        self._control.sendall(settings)
        said, descriptors, _, _ = socket.recv_fds(self._control, len(b"started\n"), _MOST_DESCRIPTORS)
        if said != b"started\n":
            return False
        self._meter = Meter(pid, descriptors, self._request.workspace, self._request.memory)
        return True

    def _watch(self) -> None:
        assert self._control
        pause = _BUSY_SECONDS
        try:
            while True:
                self._control.settimeout(pause)
                try:
                    self._code = int(self._control.recv(16))
                    break
                except TimeoutError:
                    self._hold_limits(self._meter.measure())
                    if self._out_of_memory or self._too_many_processes:
                        self._killed = True
                        self._disconnect()
                    usual = min(_IDLE_SECONDS, 1.2 * pause) if self._meter.is_idle else _BUSY_SECONDS
                    pause = max(usual, min(_IDLE_SECONDS, pause_after(self._meter.seconds_to_list)))
                except (OSError, ValueError):
                    break
            # The launcher waits for this last sample. Files in memory are still there even if it was killed.
            self._hold_limits(self.measure())
        finally:
            try:
                self._meter.close()
                self._await_exit(timeout=_END_SECONDS)
            finally:
                self._ended.set()

    def _hold_limits(self, load: Load) -> None:
        memory, processes = self._request.memory, self._request.processes
        self._peak = max(self._peak, load.memory)
        # Pages are counted twice if a process forks during the count, so one high figure is not enough.
        if self._cgroup.ran_out_of_memory() or (memory and load.memory > memory and self.measure().memory > memory):
            self._out_of_memory = True
        elif processes and load.processes > processes:
            self._too_many_processes = True

    def _disconnect(self) -> None:
        if self._control:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)
        if self._launcher:
            # Outside a namespace, the launcher must live on to end the others.
            with suppress(psutil.Error):
                self._launcher.kill() if self._contained else self._launcher.resume()

    def _await_exit(self, timeout: float) -> str:
        """Return, with the last output, only when nothing is left that could write a file."""
        if self._code is None:
            self._disconnect()
        elif self._control:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        self._process.kill()
        self._process.wait()
        if not self._contained and self._code is None and self._output:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        deadline = time.monotonic() + timeout
        while self._launcher and _is_alive(self._launcher) and time.monotonic() < deadline:
            time.sleep(0.005)
        if self._control:
            self._control.close()
        return self._output.finish() if self._output else ""


def _bind(server: socket.socket, folder: Path) -> None:
    # A socket's path holds 108 bytes, and the folder's may be longer.
    descriptor = os.open(folder, os.O_PATH)
    try:
        server.bind(f"/proc/self/fd/{descriptor}/control.sock")
    finally:
        os.close(descriptor)
    server.listen(1)


def _spawn(request: Request, launch: Launch, output: Output | None) -> "subprocess.Popen[bytes]":
    arguments, variables = launch.arguments, launch.host_variables
    if not launch.has_own_cgroup:
        arguments, variables = in_scope(request, arguments, variables)
    return subprocess.Popen(
        arguments,
        env=variables,
        cwd=runtime_dir(request),
        stdin=subprocess.DEVNULL if output else None,
        stdout=output.pipe if output else None,
        stderr=output.pipe if output else None,
        pass_fds=[launch.listener.fileno()] if launch.listener else [],
        # An agent gets no terminal to type into, and no Ctrl-C that was meant for medalbench.
        start_new_session=output is not None,
    )


def _settings(request: Request, launch: Launch) -> bytes:
    port = launch.listener.getsockname()[1] if launch.listener else GATEWAY_PORT
    terminal = {} if request.log else {"TERM": os.environ.get("TERM", "dumb")}
    settings = {
        "command": list(map(launch.translate, request.command)),
        "variables": {
            **standard_variables(request, launch.home, port),
            **terminal,
            **launch.variables,
            **request.variables,
        },
        "home": launch.home,
        "cores": list(request.cores),
        "processes": kernel_limits(request).get("processes") if launch.counts_own_processes else None,
        "relay": request.gateway is not None,
        "port": port,
        "listener": launch.listener.fileno() if launch.listener else None,
        "in_image": launch.environment is None,
        "user_site": launch.environment.user_site if launch.environment else None,
    }
    return json.dumps(settings).encode() + b"\n"


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False
