"""The real Harbor, Inspect and Transformers, in the environment that .ci/setup.d/bridges.sh makes."""

import os
import subprocess

from tests.support.needs import REPOSITORY, TOOLS, need

PREFIX = TOOLS / "bridges"
QUIET = {"HARBOR_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def run_tool(program, *arguments, cwd, status=0):
    """What one of that environment's programs prints. Its home is `cwd`, so that it leaves nothing in the user's."""
    need((PREFIX / "bin" / program).exists(), f"needs {program} in {PREFIX}; run .ci/setup.d/bridges.sh")
    places = {"HOME": str(cwd), "PYTHONPATH": os.pathsep.join([str(REPOSITORY / "src"), str(REPOSITORY)])}
    done = subprocess.run(
        [PREFIX / "bin" / program, *map(str, arguments)],
        env={**os.environ, **QUIET, **places, "HF_HUB_OFFLINE": "1"},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == status and (not status or "Traceback" not in done.stderr), done.stdout + done.stderr
    return done.stdout
