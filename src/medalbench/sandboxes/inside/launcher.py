"""The sandbox's first process. It starts the agent, and ends everything when the agent ends or the host lets go.

The host's orders arrive over a Unix socket, so that no variable shows on a command line. The same socket is the
lifeline: the kernel closes it however the host dies. (Bubblewrap's --die-with-parent misses an early death.)
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .layer import add_layer
from .relay import relay
from .shield import shield_launcher

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
# Held while the agent is started, and for good by whoever ends the sandbox.
_turn = threading.RLock()


def main() -> None:
    _take_charge()
    host = socket.socket(socket.AF_UNIX)
    host.connect("control.sock")
    orders = json.loads(host.makefile("rb").readline())
    threading.Thread(target=_hold_lifeline, args=(host,), daemon=True).start()
    if orders["cores"]:
        os.sched_setaffinity(0, orders["cores"])
    variables = _variables(orders)
    if orders["relay"]:
        threading.Thread(target=relay, args=(_listen(orders), "gateway.sock"), daemon=True).start()
    if orders["listener"] is None:
        shield_launcher()
    host.sendall(b"started\n")
    code = _run(orders["command"], variables, orders["home"])
    _end(host, b"%d\n" % code)


def _take_charge() -> None:
    prctl = ctypes.CDLL(None).prctl
    # The agent has our user id, and could otherwise trace us or borrow the lifeline through /proc.
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, lambda *_: None)
    # The first process of a namespace gets only the signals that it handles, so there it handles no more.
    if os.getpid() != 1:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: _end())


def _variables(orders: dict[str, Any]) -> dict[str, str]:
    # An image's own variables stay, but not the host's proxies, which container engines slip in.
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    variables.update(orders["variables"], PWD=orders["home"])
    add_layer(Path(orders["home"], ".local"), variables, orders["user_site"], orders["in_image"])
    return variables


def _listen(orders: dict[str, Any]) -> socket.socket:
    if orders["listener"] is not None:
        return socket.socket(fileno=orders["listener"])
    return socket.create_server(("127.0.0.1", orders["port"]), backlog=socket.SOMAXCONN)


def _run(command: list[str], variables: dict[str, str], home: str) -> int:
    try:
        with _turn:
            agent = subprocess.Popen(command, env=variables, cwd=home)
    except (OSError, ValueError) as error:
        print(f"Cannot start {command[0]}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
        return 127 if isinstance(error, FileNotFoundError) else 126
    while True:
        pid, status = os.wait()
        if pid == agent.pid:
            return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _hold_lifeline(host: socket.socket) -> None:
    with suppress(OSError):
        host.recv(1)
    _end()


def _end(host: socket.socket | None = None, report: bytes = b"") -> NoReturn:
    _turn.acquire()
    try:
        # The kernel empties a namespace when its first process exits.
        if os.getpid() != 1:
            _kill_descendants()
        if host:
            host.sendall(report)
    finally:
        os._exit(0)


def _kill_descendants() -> None:
    """Orphans come to us, so killing our children until there are none reaches every detached process."""
    with suppress(ChildProcessError):
        while True:
            for entry in Path("/proc").iterdir():
                with suppress(OSError, ValueError, IndexError):
                    pid = int(entry.name)
                    if int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(pid, signal.SIGKILL)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


if __name__ == "__main__":
    try:
        main()
    except ChildProcessError:
        _end()  # The lifeline's thread has reaped the agent, and is ending the sandbox.
