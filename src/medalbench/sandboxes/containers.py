"""What the back ends that run an image have in common."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from medalbench.core.errors import UsageError
from medalbench.sandboxes.environment import Environment, find_environment
from medalbench.sandboxes.home import LAUNCHER, RUNTIME
from medalbench.sandboxes.layout import Bind
from medalbench.sandboxes.protocol import Request

# The standard image and the reference's keep the agent's Python in the conda environment `agent`.
_START_ON_THE_IMAGES_PYTHON = """
for python in /opt/conda/envs/agent/bin/python python3 python; do
    command -v "$python" >/dev/null && exec "$python" "$@"
done
echo "The image has no Python. Add one to it, or bring one with --env." >&2
exit 127
"""
_IMAGES_HOME = f"{RUNTIME}-home"


def environment_in_image(request: Request) -> Environment | None:
    """The host environment that takes the place of the image's Python, if one was asked for."""
    if request.env is None:
        return None
    environment = find_environment(request.env)
    if Path("/usr") in environment.parts:
        raise UsageError(
            f"The environment {request.env} rests on the host's /usr, which an image replaces.",
            "Give --env one that brings its own Python, as conda's do, or leave it out to use the image's.",
        )
    return environment


def launcher_script(environment: Environment | None) -> list[str]:
    """The arguments with which /bin/sh starts the launcher."""
    if environment:
        return ["-c", 'exec "$@"', "sh", str(environment.python), *LAUNCHER]
    return ["-c", _START_ON_THE_IMAGES_PYTHON, "sh", *LAUNCHER]


def home_copy(request: Request) -> tuple[list[Bind], list[str]]:
    """The mount and /bin/sh arguments that add the image's /home to ours, which will cover it.

    An image made for the reference installs its agent there. What we put in /home wins.
    """
    bind = Bind(request.home.resolve(), PurePosixPath(_IMAGES_HOME), writable=True)
    return [bind], ["-c", f"cp -RPn /home/. {_IMAGES_HOME}; true"]


def mount_options(binds: Iterable[Bind]) -> Iterator[str]:
    """`--mount` is a row of CSV, which unlike `--volume` can hold any path."""
    for bind in binds:
        row = io.StringIO()
        cells = ["type=bind", f"source={bind.host}", f"destination={bind.inside}", *([] if bind.writable else ["ro"])]
        csv.writer(row).writerow(cells)
        yield from ("--mount", row.getvalue().removesuffix("\r\n"))
