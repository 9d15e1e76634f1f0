from pathlib import Path
from typing import Annotated, Any

from typer import Option

from medalbench.cli.run_options import with_options
from medalbench.core.errors import unknown_name
from medalbench.core.progress import tell
from medalbench.integrations.harbor.tasks import OPTIONS, write_tasks
from medalbench.runner.config import SELECTING, RunConfig

_IMAGE_HELP = "The image that the agent's builds on. [default: the recipe of the standard image]"


@with_options([*SELECTING, *OPTIONS])
def command(
    out: Annotated[Path, Option(metavar="DIR", help="Each competition goes in DIR/ID.")],
    typed_format: Annotated[str, Option("--format", metavar="NAME", help="harbor, so far the only one.")] = "harbor",
    image: Annotated[str | None, Option(metavar="NAME", help=_IMAGE_HELP)] = None,
    **options: Any,
) -> None:
    """Write prepared competitions as Harbor tasks, with no network and a separate verifier."""
    if typed_format.strip().lower() != "harbor":
        raise unknown_name("format", typed_format, ["harbor"])
    for task in write_tasks(RunConfig(**options), out, image):
        print(task, flush=True)
    tell(f"Run them with: harbor run -p {out} -a AGENT -m MODEL")
    tell("Each task's tests/ holds its answers, so do not publish them.")
