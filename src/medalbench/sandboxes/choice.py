"""Choosing a sandbox by name."""

from medalbench.core.errors import UsageError, unknown_name
from medalbench.sandboxes.protocol import Sandbox

NAMES = ("bubblewrap", "podman", "docker", "apptainer", "none")
_ALIASES = {"bwrap": "bubblewrap", "singularity": "apptainer"}


def sandbox_named(name: str) -> Sandbox:
    """The back end, whether or not it works on this machine."""
    from medalbench.sandboxes.bubblewrap import Bubblewrap
    from medalbench.sandboxes.unisolated import Unisolated

    typed = name.strip().lower()
    match _ALIASES.get(typed, typed):
        case "bubblewrap":
            return Bubblewrap()
        case "none":
            return Unisolated()
    raise unknown_name("sandbox", name, ("auto", *NAMES))


def choose_sandbox(name: str = "auto", image: str | None = None) -> Sandbox:
    """A back end that works here. `auto` is bubblewrap, or a container engine if there is an image; never `none`."""
    sandbox = sandbox_named("bubblewrap" if name == "auto" else name)
    if problem := sandbox.problem():
        raise UsageError(problem.cause, problem.next_step)
    return sandbox
