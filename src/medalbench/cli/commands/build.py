from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from medalbench.agents.agent import Agent
from medalbench.agents.installing import STANDARD, environment_named, install, install_standard
from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.text import printable
from medalbench.sandboxes import building


def command(
    agent: Annotated[
        str | None,
        Argument(
            metavar="AGENT", help="A name, a folder, or `standard` for --env standard. Without one: the standard image."
        ),
    ] = None,
    sandbox: Annotated[str, Option(metavar="NAME", help="What builds an image: auto, podman or docker.")] = "auto",
    env: Annotated[Path | None, Option(metavar="PREFIX", help="The --env of the run that it is for.")] = None,
    source: Annotated[
        Path | None, Option(metavar="DIR", help="A checkout to install the agent from; mlab needs MLAgentBench's.")
    ] = None,
    build_arguments: Annotated[
        list[str] | None, Option("--build-arg", metavar="KEY=VALUE", help="For the Containerfile; repeatable.")
    ] = None,
) -> None:
    """Build an agent's image, or install what it needs ahead of a run, which would otherwise do so."""
    if agent == STANDARD and not source:
        print(install_standard().prefix)
        return
    loaded = None if agent is None else load_agent(agent)
    if source and not (loaded and loaded.install):
        raise UsageError("Nothing here is installed from a checkout.", "Leave --source out.")
    installation = loaded and install(loaded.in_image(), env and environment_named(env), source)
    if installation:
        print(installation.python if installation.python_version else installation.programs)
    if loaded is None or loaded.dockerfile:
        _build_image(loaded, sandbox, build_arguments or [])
    elif not installation:
        tell(f"The agent {loaded.name} has no Containerfile and nothing to install. It runs as it is.")


def _build_image(agent: Agent | None, sandbox: str, arguments: list[str]) -> None:
    engine = building.choose_builder(sandbox)
    if agent is None:
        image = building.STANDARD_IMAGE
        building.build_standard_image(engine, arguments)
    else:
        image, folder = building.image_name(agent.name), Path(str(agent.source))
        building.build_agent_image(engine, image, folder / str(agent.dockerfile), folder, arguments)
    print(printable(f"{image} {engine.image_digest(image)}"))
    tell(f"Run in it with: --sandbox {engine.name} --image {image}")
