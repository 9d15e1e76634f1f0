"""Building the standard image, and an agent's image on top of it."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.progress import tell
from medalbench.sandboxes.choice import choose_sandbox, working_engines
from medalbench.sandboxes.home import FOLDERS, HOME
from medalbench.sandboxes.oci import Engine
from medalbench.sandboxes.programs import run_program

STANDARD_IMAGE = "medalbench-env"
# The base that the reference's agents name. Where the user has not built that one, ours stands in.
_REFERENCE_IMAGE = "mlebench-env"
# The standard environment's pinned packages, and the recipe of its image.
STANDARD_FOLDER = Path(__file__).with_name("image")


def choose_builder(name: str) -> Engine:
    if name.strip().lower() == "auto":
        if engine := next(working_engines(), None):
            return engine
        raise UsageError("Building an image needs Podman or Docker, and neither works here.", "Run: medalbench doctor")
    sandbox = choose_sandbox(name)
    if not isinstance(sandbox, Engine):
        raise UsageError(
            f"{sandbox.name} builds no images.",
            "Use --sandbox podman or docker; docs/sandboxes.md says how to take the image to Apptainer.",
        )
    return sandbox


def image_name(agent: str) -> str:
    return "-".join(["medalbench-agent", *re.findall("[a-z0-9]+", agent.lower())])


def build_standard_image(engine: Engine, arguments: Sequence[str] = ()) -> None:
    _build(engine, STANDARD_IMAGE, STANDARD_FOLDER / "Containerfile", STANDARD_FOLDER, arguments)


def build_agent_image(engine: Engine, image: str, recipe: Path, context: Path, arguments: Sequence[str] = ()) -> None:
    if not recipe.is_file():
        raise UsageError(f"There is no {recipe} to build from.", "Check `dockerfile` in the agent's config.yaml.")
    bases = re.findall(r"(?im)^\s*FROM\s+(?:--\S+\s+)*(?:localhost/)?([\w./-]+)", recipe.read_text(errors="replace"))
    missing = [base for base in (STANDARD_IMAGE, _REFERENCE_IMAGE) if base in bases and not engine.has_image(base)]
    if missing and not engine.has_image(STANDARD_IMAGE):
        build_standard_image(engine)
    if _REFERENCE_IMAGE in missing:
        tell(f"There is no image {_REFERENCE_IMAGE}, so {STANDARD_IMAGE} gets that name too.")
        run_program(engine.name, "tag", STANDARD_IMAGE, _REFERENCE_IMAGE)
    places = [f"{variable}={HOME}/{folder}" for variable, folder in FOLDERS.items()]
    _build(engine, image, recipe, context, [*places, *arguments])


def _build(engine: Engine, image: str, recipe: Path, context: Path, arguments: Sequence[str]) -> None:
    tell(f"Building {image} with {engine.name}.")
    options = [f"--tag={image}", f"--file={recipe}", *(f"--build-arg={argument}" for argument in arguments)]
    command = [engine.name, "build", *options, str(context)]
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode:
        raise MedalbenchError(
            f"{engine.name} could not build {image} from {recipe}.",
            "Its reason stands above. Fix that and repeat the command, which keeps the finished steps.",
        )
