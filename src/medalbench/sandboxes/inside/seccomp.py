"""Keeps the agent from setting the launcher's resource limits.

The two share a user id, so `prlimit --pid 1 --cpu=0` would have the kernel kill the launcher. That looks like a fault
of the machine, and would earn the agent another try.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct

# By machine: the number of seccomp, then the architecture and number of prlimit64 in each way of calling the kernel.
_CALLS = {
    "x86_64": (317, [(0xC000003E, 302), (0xC000003E, 0x4000012E), (0x40000003, 340)]),
    "aarch64": (277, [(0xC00000B7, 261), (0x40000028, 369)]),
}
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _PID, _NEW_LIMIT = 0, 4, 16, 32
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
_SET_FILTER = 1
# Without this flag, older kernels slow a filtered process down against speculation attacks.
_KEEP_SPEED = 4


def protect_launcher() -> None:
    """From here on, a process can set only its own limits. Where the kernel takes no filter, nothing changes."""
    if os.uname().machine not in _CALLS:
        return
    seccomp, prlimits = _CALLS[os.uname().machine]
    steps = _filter(prlimits)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    ctypes.CDLL(None).syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, _KEEP_SPEED)), program)


def _filter(prlimits: list[tuple[int, int]]) -> list[tuple[int, int, int, int]]:
    """Each step is an operation, the steps to skip if it holds and if it does not, and a value."""
    steps = []
    for architecture, number in prlimits:
        steps += [
            (_LOAD, 0, 0, _ARCHITECTURE),
            (_IF_EQUAL, 0, 9, architecture),
            (_LOAD, 0, 0, _NUMBER),
            (_IF_EQUAL, 0, 7, number),
            (_LOAD, 0, 0, _PID),
            (_IF_EQUAL, 5, 0, 0),
            (_LOAD, 0, 0, _NEW_LIMIT),
            (_IF_EQUAL, 0, 2, 0),
            (_LOAD, 0, 0, _NEW_LIMIT + 4),
            (_IF_EQUAL, 1, 0, 0),
            (_RETURN, 0, 0, _REFUSE),
        ]
    return [*steps, (_RETURN, 0, 0, _ALLOW)]
