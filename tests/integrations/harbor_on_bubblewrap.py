"""An environment for the real Harbor on a machine without a container engine.

It stands in for an image with this Python and the system's programs, and follows the Dockerfile's COPY, ENV and mkdir.
"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

WRITABLE = ("/home", "/tests", "/solution", "/logs", "/tmp")
SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.prefix, sys.base_prefix)


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self):
        assert (self.environment_dir / "Dockerfile").is_file()

    def _on_host(self, path):
        return self._root / str(path).lstrip("/")

    async def start(self, force_build):
        assert self.task_env_config.network_mode == "no-network"
        self._root, self._variables = Path(tempfile.mkdtemp()), {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
        folders = [*WRITABLE, "/logs/agent", "/logs/verifier", "/logs/artifacts"]
        for line in (self.environment_dir / "Dockerfile").read_text().splitlines():
            match line.split():
                case ["COPY", source, target] if (self.environment_dir / source).is_dir():
                    await self.upload_dir(self.environment_dir / source, target)
                case ["RUN", "mkdir", "-p", *names]:
                    folders += names
                case ["ENV", setting] if "$" not in setting:
                    self._variables.update([setting.split("=")])
        for folder in folders:
            self._on_host(folder).mkdir(parents=True, exist_ok=True)

    async def stop(self, delete):
        shutil.rmtree(self._root)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._on_host(target_path), follow_symlinks=False)

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._on_host(target_dir), symlinks=True, dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self._on_host(source_path), target_path, follow_symlinks=False)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._on_host(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        argv = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        argv += [word for folder in WRITABLE for word in ("--bind", self._on_host(folder), folder)]
        argv += [word for folder in SYSTEM for word in ("--ro-bind-try", folder, folder)]
        argv += ["--chdir", cwd or self.task_env_config.workdir or "/", "bash", "-c", command]
        options = {"env": self._variables | (env or {}), "timeout": timeout_sec, "capture_output": True, "text": True}
        done = await asyncio.to_thread(subprocess.run, argv, stdin=subprocess.DEVNULL, **options)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)
