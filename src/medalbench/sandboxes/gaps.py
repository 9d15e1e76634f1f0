"""What the back ends do not prevent. The isolation suite checks each back end against the names that it lists."""

import os

_GAPS = {
    "cores": "The agent is pinned to its cores, and can undo that.",
    "memory-burst": "Without a control group, memory and processes are sampled: a short burst can pass the limit.",
    "host-paths": "/proc/self/mountinfo shows the host paths of what is mounted, though not their neighbours.",
    "root": "Started by root, the agent has no capabilities, but owns root's mounted files and devices.",
    "user-namespaces": "The agent can make user namespaces, which opens more of the kernel to it.",
    "shm-size": "The size of /dev/shm cannot be set.",
    "gpus": "The agent is told which GPUs are its own, and can use the others.",
    "files": "The agent can read and write whatever you can, the answers included.",
    "network": "The agent has the host's network, and can bypass the gateway.",
    "processes": "The agent sees the host's processes and their variables, and can get away by killing its launcher.",
}


def gaps(*names: str) -> dict[str, str]:
    """The named gaps; `root` only where it applies."""
    return {name: _GAPS[name] for name in names if name != "root" or os.geteuid() == 0}
