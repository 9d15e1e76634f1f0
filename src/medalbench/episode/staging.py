"""Laying out all that one agent sees."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.core.files import link_or_copy
from medalbench.core.quantities import format_size
from medalbench.core.text import counted
from medalbench.data.descriptions import describe
from medalbench.data.layout import Prepared
from medalbench.episode.instructions import instructions, task_json
from medalbench.episode.sampling import sample_rows, training_table
from medalbench.episode.spec import GIB, Share, Spec
from medalbench.sandboxes.hardware import cuda_names, this_machine, visible_gpus
from medalbench.sandboxes.protocol import GATEWAY_URL, Mount, Request

_MOST_COPIED = 2 * GIB
# Threads count too, and a pool of workers may start one for each core in each worker.
_LEAST_PROCESSES, _PROCESSES_PER_CORE = 4096, 256


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One agent's place: a competition, a workspace, and its share of the machine."""

    spec: Spec
    prepared: Prepared
    seed: int
    workspace: Path
    share: Share

    @property
    def obfuscated(self) -> bool:
        return self.spec.identity.description == "obfuscated"

    @property
    def socket(self) -> Path:
        return self.workspace / "gateway.sock"

    @property
    def memory(self) -> int | None:
        return self.spec.identity.limits.memory or self.share.memory_bytes

    @property
    def processes(self) -> int:
        return self.spec.identity.limits.processes or max(_LEAST_PROCESSES, _PROCESSES_PER_CORE * len(self.share.cores))

    def request(self, *, hidden: Sequence[Path], log: Path | None) -> Request:
        """Write what is laid over the data, and say how to start the agent."""
        identity, placement = self.spec.identity, self.spec.placement
        agent, limits = self.spec.agent, identity.limits
        description = self.workspace / "description.md"
        description.write_text(
            describe(self.prepared.competition, self.prepared, identity.description).text, encoding="utf-8"
        )
        over_data = [description]
        if identity.train_rows:
            table = training_table(self.prepared)
            over_data.append(self.workspace / table.name)
            over_data[-1].write_bytes(sample_rows(table, identity.train_rows, self.seed))
        installation = agent.installation(placement.env)
        gateway_variables = self.spec.gateway_settings().variables(GATEWAY_URL)
        return Request(
            command=agent.argv("/home/agent"),
            workspace=self.workspace,
            data=self._data(),
            over_data={file.name: file for file in over_data},
            texts=self._texts(),
            variables=agent.variables(placement.env) | gateway_variables | self._variables(),
            hidden=hidden,
            mounts=[
                *(Mount(Path(host), inside) for inside, host in placement.mount_sources.items()),
                *(Mount(folder, str(folder)) for folder in (installation.folders if installation else ())),
            ],
            env=agent.sandbox_env(placement.env, identity.image),
            image=identity.image,
            gateway=self.socket,
            log=log,
            max_log_size=limits.log_bytes,
            cores=self.share.cores,
            memory=self.memory,
            processes=self.processes,
            shm_size=limits.shm_bytes,
            gpus=self.share.gpus,
        )

    def task_text(self) -> str:
        """The instructions and the description, for a caller that has no agent to read them. Call it at the start."""
        files = self.workspace / "home" / "instructions.txt", self.workspace / "description.md"
        return "\n".join(file.read_text(encoding="utf-8") for file in files)

    def _texts(self) -> dict[str, str]:
        identity, hardware = self.spec.identity, self._hardware()
        return {
            "instructions.txt": instructions(identity, hardware, obfuscated=self.obfuscated),
            "instructions_obfuscated.txt": instructions(identity, hardware, obfuscated=True),
            "task.json": task_json(self.prepared, obfuscated=self.obfuscated),
        }

    def _variables(self) -> dict[str, str]:
        return {
            # Scripts made for the reference read the variable, so it is there under a name that says nothing.
            "COMPETITION_ID": "task" if self.obfuscated else self.prepared.competition.id,
            "SEED": str(self.seed),
            "HARDWARE": self._hardware(),
        }

    def _hardware(self) -> str:
        machine = this_machine()
        names = {cuda_names([gpu.id]): gpu.name for gpu in visible_gpus()} if self.share.gpus else {}
        models = ", ".join(sorted({names[device] for device in self.share.gpus if device in names}))
        gpus = f"{counted(len(self.share.gpus), 'GPU')} ({models})" if models else counted(len(self.share.gpus), "GPU")
        memory = format_size(self.memory or machine.memory_bytes)
        cores = counted(len(self.share.cores) or machine.cpus, "CPU core")
        return f"{cores}, {memory} of memory, {gpus if self.share.gpus else 'no GPU'}"

    def _data(self) -> Path:
        """A mount table shows host paths, so an obfuscated task's data is mounted from a folder of neutral name."""
        if not self.obfuscated:
            return self.prepared.public
        mirror = self.workspace / "files"
        check_can_hide(self.prepared.public, self.workspace)
        shutil.copytree(self.prepared.public, mirror, copy_function=link_or_copy)
        return mirror


def check_can_hide(public: Path, scratch: Path) -> None:
    """Refuse to obfuscate data that can neither be linked into the scratch folder nor copied in reasonable time."""
    files = (Path(folder, name).resolve() for folder, _, names in os.walk(public, followlinks=True) for name in names)
    copied = 0
    with tempfile.TemporaryDirectory(dir=scratch) as trial:
        for file in files:
            try:
                os.link(file, Path(trial, "link"))
                return
            except OSError:
                copied += file.stat().st_size
            if copied > _MOST_COPIED:
                raise UsageError(
                    f"An obfuscated task's data must not be mounted from {public}, whose path the agent could read. "
                    f"It is over {format_size(_MOST_COPIED)}, and cannot be hard-linked into the scratch folder.",
                    "Give --scratch a folder on the data's file system, as a user who owns the data.",
                )
