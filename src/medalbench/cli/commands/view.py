import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from medalbench.core.progress import tell
from medalbench.results.viewer.server import DEFAULT_PORT, Viewer

_PORT_HELP = f"The port on 127.0.0.1; 0 takes a free one. [default: {DEFAULT_PORT}, or a free one if that is taken]"


def command(
    path: Annotated[Path, typer.Argument(help="A run, or a folder of runs.", show_default=False)],
    port: Annotated[int | None, typer.Option(metavar="N", min=0, max=65535, help=_PORT_HELP)] = None,
) -> None:
    """Show runs in a browser, also while they go on. Prints the address, with its token.

    It only reads, and only this machine can reach it. From another, use an SSH tunnel.
    """
    with Viewer(path, port) as viewer, suppress(KeyboardInterrupt):
        print(viewer.address, flush=True)
        tunnel = f"ssh -N -L {viewer.port}:127.0.0.1:{viewer.port} {socket.gethostname()}"
        tell(f"Open that address. From another machine, first run there: {tunnel}\nCtrl-C ends the viewer.")
        threading.Thread(target=viewer.folder.read_ahead, daemon=True).start()
        viewer.serve_forever()
