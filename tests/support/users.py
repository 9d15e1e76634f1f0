"""Running a command as an ordinary user, also where the tests run as root.

Root's Python or checkout may lie in a folder that others cannot enter, such as /root. The command then gets a mount
namespace of its own, in which that folder holds just the parts that it needs. Nothing changes for the machine.
"""

import ctypes
import os
import pwd
import stat
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

USERS = ("root", "ordinary")
_ORDINARY = "nobody"
_CLONE_NEWNS = 0x20000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000


class User:
    """`root` or `ordinary`, with a folder of their own."""

    def __init__(self, kind, folder):
        self.folder = folder
        self._switches = kind == "ordinary" and os.geteuid() == 0
        self.uid = pwd.getpwnam(_ORDINARY).pw_uid if self._switches else os.geteuid()
        self.variables = {"HOME": str(folder)}

    def own(self, folder):
        """Hand over what the test has made in `folder`."""
        if self._switches:
            for path in [folder, *folder.rglob("*")]:
                os.lchown(path, self.uid, pwd.getpwnam(_ORDINARY).pw_gid)

    def command(self, *words):
        from tests.support.needs import REPOSITORY, TOOLS

        needed = os.pathsep.join(map(str, [sys.base_prefix, sys.prefix, REPOSITORY, TOOLS, self.folder]))
        switch = [sys.executable, "-I", "-S", __file__, needed] if self._switches else []
        return [*switch, *map(str, words)]

    def environment(self, **more):
        """The tests' variables, less those that point into the caller's home."""
        own = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "PYTHONPYCACHE"))}
        return {**own, **self.variables, **{name: str(value) for name, value in more.items()}}


@contextmanager
def user(kind):
    import pytest

    from medalbench.sandboxes.workspace import remove_workspace

    if kind == "root" and os.geteuid() != 0:
        pytest.skip("the tests do not run as root")
    # Pytest's own temporary folders are closed to other users.
    person = User(kind, Path(tempfile.mkdtemp(prefix="medalbench-test-", dir="/tmp")))
    person.own(person.folder)
    try:
        yield person
    finally:
        remove_workspace(person.folder)


def _show(needed):
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result):
        if result:
            raise OSError(ctypes.get_errno(), f"no mount namespace for {_ORDINARY}: {os.strerror(ctypes.get_errno())}")

    closed = {path: _outermost_closed(path) for path in sorted(needed) if path.exists() and _outermost_closed(path)}
    if not closed:
        return
    check(libc.unshare(_CLONE_NEWNS))
    check(libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None))
    held = {path: os.open(path, os.O_PATH) for path in closed}
    for folder in set(closed.values()):
        check(libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, b"mode=755"))
    for path, descriptor in held.items():
        path.mkdir(parents=True, exist_ok=True)
        check(libc.mount(b"/proc/self/fd/%d" % descriptor, bytes(path), None, _MS_BIND | _MS_REC, None))


def _outermost_closed(path):
    return next((folder for folder in reversed(path.parents) if not folder.stat().st_mode & stat.S_IXOTH), None)


if __name__ == "__main__":
    os.umask(0o022)
    _show({Path(path) for path in sys.argv[1].split(os.pathsep)})
    account = pwd.getpwnam(_ORDINARY)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.execvpe(sys.argv[2], sys.argv[2:], {**os.environ, "USER": _ORDINARY, "LOGNAME": _ORDINARY})
