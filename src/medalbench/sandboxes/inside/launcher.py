"""The sandbox's first process. It runs the host's commands, and ends everything when the agent or the host ends.

Settings and commands arrive over a Unix socket, so that no variable shows on a command line. The kernel closes that
socket however the host dies, which ends the sandbox. (Bubblewrap's --die-with-parent misses an early death.)
"""

from __future__ import annotations

import array
import ctypes
import json
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .commands import CannotStartError, Children, kill_where, serve_command
from .layer import add_layer
from .relay import relay
from .seccomp import protect_launcher

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_children = Children()


def main() -> None:
    _become_init()
    host = socket.socket(socket.AF_UNIX)
    host.connect("control.sock")
    settings = json.loads(host.makefile("rb").readline())
    if settings["cores"]:
        os.sched_setaffinity(0, settings["cores"])
    if settings["processes"]:
        _lower_process_limit(settings["processes"])
    variables = _variables(settings)
    if settings["relay"]:
        threading.Thread(target=relay, args=(_listen(settings), "gateway.sock"), daemon=True).start()
    if settings["listener"] is None:
        protect_launcher()
    _children.variables, _children.home = variables, settings["home"]
    # Threads inherit the cores and the filter, so the one that starts commands begins only now.
    threading.Thread(target=_serve_host, args=(host,), daemon=True).start()
    _report_start(host)
    if settings["command"]:
        try:
            _children.start(settings["command"], lambda code: _end(host, code))
        except CannotStartError as error:
            print(error, file=sys.stderr, flush=True)
            _end(host, error.code)
    _children.reap()


def _become_init() -> None:
    prctl = ctypes.CDLL(None).prctl
    # The agent has our user id, and could otherwise trace us or borrow the lifeline through /proc.
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, lambda *_: None)
    # The first process of a namespace gets only the signals that it handles, so there it handles no more.
    if os.getpid() != 1:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: _end())


def _lower_process_limit(most: int) -> None:
    limits = resource.getrlimit(resource.RLIMIT_NPROC)
    lowest = min(limit for limit in (most, *limits) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_NPROC, (lowest, lowest))


def _report_start(host: socket.socket) -> None:
    """In a namespace, hand over what the host measures: its processes, System V segments and in-memory folders."""
    descriptors = []
    if os.getpid() == 1:
        descriptors.append(os.open("/proc", os.O_RDONLY))
        paths = [b"/proc/sysvipc/shm"]
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            _, _, _, root, path, options = line.split()[:6]
            if b" - tmpfs " in line and root == b"/" and options.startswith(b"rw"):
                paths.append(path)
        for path in paths:
            with suppress(OSError):
                descriptors.append(os.open(path, os.O_RDONLY))
    attached = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))] if descriptors else []
    host.sendmsg([b"started\n"], attached)
    for descriptor in descriptors:
        os.close(descriptor)


def _variables(settings: dict[str, Any]) -> dict[str, str]:
    # An image's own variables stay, but not the host's proxies, which container engines slip in.
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    variables.update(settings["variables"], PWD=settings["home"])
    add_layer(Path(settings["home"], ".local"), variables, settings["user_site"], settings["in_image"])
    return variables


def _listen(settings: dict[str, Any]) -> socket.socket:
    if settings["listener"] is not None:
        return socket.socket(fileno=settings["listener"])
    return socket.create_server(("127.0.0.1", settings["port"]), backlog=socket.SOMAXCONN)


def _serve_host(host: socket.socket) -> None:
    """Each message brings a socket of its own for one command."""
    with suppress(OSError):
        while True:
            message, attached, _, _ = host.recvmsg(1, socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC)
            if not message:
                break
            for _, _, descriptor in attached:
                channel = socket.socket(fileno=array.array("i", descriptor)[0])
                try:
                    threading.Thread(target=serve_command, args=(channel, _children), daemon=True).start()
                except RuntimeError:
                    channel.close()
    _end()


def _end(host: socket.socket | None = None, code: int = 0) -> NoReturn:
    _children.lock.acquire()
    try:
        if os.getpid() == 1:
            with suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)  # Every other process of the namespace.
        else:
            _kill_descendants()
        if host:
            host.sendall(b"%d\n" % code)
            while host.recv(1):  # The host takes a last sample, and then hangs up.
                pass
    finally:
        os._exit(0)


def _kill_descendants() -> None:
    """Orphans come to us, so killing our children until there are none reaches every detached process."""
    with suppress(ChildProcessError):
        while True:
            kill_where("parent", os.getpid())
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


if __name__ == "__main__":
    main()
