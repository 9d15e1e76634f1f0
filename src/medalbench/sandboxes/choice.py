"""Choosing a sandbox by name."""

from collections.abc import Iterator
from pathlib import Path

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.extras import import_object
from medalbench.sandboxes import apptainer, bubblewrap, oci, unisolated
from medalbench.sandboxes.protocol import Sandbox

NAMES = ("bubblewrap", "podman", "docker", "apptainer", "none")
_ALIASES = {"bwrap": "bubblewrap", "singularity": "apptainer"}


def sandbox_named(name: str) -> Sandbox:
    """The back end, whether or not it works on this machine. A third party's is named `package.module:Class`."""
    if ":" in name:
        plugin: Sandbox = import_object(name.strip(), "sandbox")()
        return plugin
    typed = name.strip().lower()
    match _ALIASES.get(typed, typed):
        case "bubblewrap":
            return bubblewrap.Bubblewrap()
        case "podman":
            return oci.Podman()
        case "docker":
            return oci.Docker()
        case "apptainer":
            return apptainer.Apptainer()
        case "none":
            return unisolated.Unisolated()
    raise unknown_name("sandbox", name, ("auto", *NAMES))


def choose_sandbox(name: str = "auto", image: str | None = None) -> Sandbox:
    """A back end that works here. `auto` is bubblewrap, or a container engine if there is an image; never `none`."""
    if name.strip().lower() != "auto":
        return _working(name)
    if image is None:
        return _working("bubblewrap", "Or use a container (--image), or run with no isolation (--sandbox none).")
    if image.endswith(".sif") or Path(image).is_file() or Path(image, "bin").is_dir():
        return _working("apptainer")
    engines = list(working_engines())
    if not engines:
        raise UsageError(f"The image {image} needs Podman or Docker, and neither works here.", "Run: medalbench doctor")
    return next((engine for engine in engines if engine.has_image(image)), engines[0])


def working_engines() -> Iterator[oci.Engine]:
    return (engine for engine in (oci.Podman(), oci.Docker()) if not engine.problem())


def _working(name: str, otherwise: str = "") -> Sandbox:
    sandbox = sandbox_named(name)
    if problem := sandbox.problem():
        raise UsageError(problem.cause, f"{problem.next_step} {otherwise}".strip())
    return sandbox
