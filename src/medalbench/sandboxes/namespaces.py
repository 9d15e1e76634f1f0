"""Why this machine refuses user namespaces, which every sandbox without root needs."""

from contextlib import suppress
from pathlib import Path

from medalbench.core.errors import MedalbenchError

# A kernel setting, the value that forbids them, and the way out.
_RESTRICTIONS = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces here, as it does on Ubuntu since 23.10. Ask an administrator for an "
        "AppArmor profile that allows them to this program; docs/sandboxes.md has one.",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are switched off. Ask an administrator for: sysctl kernel.unprivileged_userns_clone=1",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are switched off. Ask an administrator for: sysctl user.max_user_namespaces=15000",
    ),
)
_OTHERWISE = "It needs user namespaces and a /proc of its own, which a container around medalbench often forbids."


def why_no_namespaces(program: str, failure: str, settings: Path = Path("/proc/sys")) -> MedalbenchError:
    cause = f"{program} is installed, but cannot make a sandbox: {failure}."
    for setting, forbidding, next_step in _RESTRICTIONS:
        with suppress(OSError):
            if (settings / setting).read_text().strip() == forbidding:
                return MedalbenchError(cause, next_step)
    return MedalbenchError(cause, _OTHERWISE)
