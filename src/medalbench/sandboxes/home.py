"""What every agent finds, whichever sandbox it is in: its folders, files and variables."""

import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from medalbench.sandboxes.protocol import GATEWAY_PORT, Request

HOME = "/home"
# Our own files in the sandbox: the launcher, its control socket and the gateway's socket.
RUNTIME = "/run/medalbench"
LAUNCHER = ("-E", "-s", "-B", "-m", "inside.launcher")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin:/usr/local/cuda/bin"

FOLDERS = {"SUBMISSION_DIR": "submission", "CODE_DIR": "code", "LOGS_DIR": "logs", "AGENT_DIR": "agent"}
PLACES = {
    **FOLDERS,
    "DATA_DIR": "data",
    "TASK_FILE": "task.json",
    "INSTRUCTIONS_FILE": "instructions.txt",
    "VALIDATE_SCRIPT": "validate_submission.sh",
}
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_MAX_THREADS")


def runtime_dir(request: Request) -> Path:
    return request.workspace / "runtime"


def populate_workspace(request: Request, runtime: str = RUNTIME, port: int = GATEWAY_PORT) -> None:
    """Fill the workspace. `runtime` and `port` are as the agent will see them."""
    for folder in (*(request.home / name for name in FOLDERS.values()), request.workspace / "tmp"):
        folder.mkdir(parents=True, exist_ok=True)
    # Other users of the machine must not reach the control socket, or a setuid file that the agent makes.
    request.workspace.chmod(0o700)
    inside = runtime_dir(request) / "inside"
    shutil.copytree(
        Path(__file__).with_name("inside"),
        inside,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    (inside / "conda/bin/conda").chmod(0o755)

    for name, text in request.texts.items():
        (request.home / name).write_text(text, encoding="utf-8")
    script = request.home / PLACES["VALIDATE_SCRIPT"]
    validate = shlex.join(["python", "-I", "-S", f"{runtime}/inside/validate.py", str(port)])
    script.write_text(f'#!/bin/sh\nexec {validate} "$@"\n')
    script.chmod(0o755)


def standard_variables(request: Request, home: str = HOME, port: int = GATEWAY_PORT) -> Mapping[str, str]:
    variables = {name: f"{home}/{place}" for name, place in PLACES.items()}
    variables |= {
        "HOME": home,
        "USER": "agent",
        "LANG": "C.UTF-8",
        "GATEWAY_URL": f"http://localhost:{port}",
        "VALIDATION_URL": f"http://localhost:{port}/validate",
        # Output that waits in a buffer is lost at the deadline.
        "PYTHONUNBUFFERED": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "NO_ALBUMENTATIONS_UPDATE": "1",
    }
    if request.cores:
        variables |= dict.fromkeys(_THREAD_COUNTS, str(len(request.cores)))
    return variables
