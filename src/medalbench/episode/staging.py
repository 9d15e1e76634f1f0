"""Laying out all that one agent sees."""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from medalbench.competitions.task import task_of
from medalbench.core.files import to_json
from medalbench.core.quantities import format_size
from medalbench.core.text import counted
from medalbench.data.descriptions import describe
from medalbench.data.layout import Prepared
from medalbench.episode.instructions import instructions
from medalbench.episode.sources import answer_folders
from medalbench.episode.spec import GIB, Spec
from medalbench.sandboxes.hardware import this_machine, visible_gpus
from medalbench.sandboxes.protocol import GATEWAY_URL, Mount, Request

_MOST_COPIED = 2 * GIB


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One agent's place: a competition, a workspace, and its share of the machine."""

    spec: Spec
    prepared: Prepared
    seed: int
    workspace: Path
    cores: Sequence[int]
    gpus: Sequence[str]

    @property
    def obfuscated(self) -> bool:
        return self.spec.identity.description == "obfuscated"

    @property
    def socket(self) -> Path:
        return self.workspace / "gateway.sock"

    def request(self, *, hidden: Sequence[Path], log: Path | None) -> Request:
        """Write what is laid over the data, and say how to start the agent."""
        identity, placement = self.spec.identity, self.spec.placement
        agent, limits = identity.agent.launch, identity.limits
        description = self.workspace / "description.md"
        description.write_text(
            describe(self.prepared.competition, self.prepared, identity.description).text, encoding="utf-8"
        )
        installation = agent.installation()
        return Request(
            command=agent.argv("/home/agent"),
            workspace=self.workspace,
            data=self._data(),
            over_data={description.name: description},
            texts=self._texts(),
            variables=agent.variables() | self.spec.gateway_settings().variables(GATEWAY_URL) | self._variables(),
            hidden=[*answer_folders(placement), *hidden],
            mounts=[
                *(Mount(Path(host), inside) for inside, host in placement.mount_sources.items()),
                *(Mount(folder, str(folder)) for folder in (installation.folders if installation else ())),
            ],
            env=Path(placement.environment) if placement.environment else None,
            image=identity.image,
            gateway=self.socket,
            log=log,
            max_log_size=limits.log_bytes,
            cores=self.cores,
            memory=limits.memory_bytes,
            shm_size=limits.shm_bytes,
            gpus=self.gpus,
        )

    def gaps(self, request: Request) -> tuple[str, ...]:
        """The data's own path names the competition."""
        return ("competition-named",) if self.obfuscated and request.data == self.prepared.public else ()

    def _texts(self) -> dict[str, str]:
        task = task_of(self.prepared.competition, self.prepared.public)
        identity, hardware = self.spec.identity, self._hardware()
        return {
            "instructions.txt": instructions(identity, hardware, obfuscated=self.obfuscated),
            "instructions_obfuscated.txt": instructions(identity, hardware, obfuscated=True),
            "task.json": to_json(replace(task, competition_id=None) if self.obfuscated else task) + "\n",
        }

    def _variables(self) -> dict[str, str]:
        limits = self.spec.identity.limits
        variables = {
            # Scripts made for the reference read the variable, so it is there under a name that says nothing.
            "COMPETITION_ID": "task" if self.obfuscated else self.prepared.competition.id,
            "SEED": str(self.seed),
            "TIME_LIMIT_SECS": str(math.ceil(limits.time_seconds)),
            "HARDWARE": self._hardware(),
        }
        return variables | ({"STEP_LIMIT": str(limits.steps)} if limits.steps else {})

    def _hardware(self) -> str:
        machine = this_machine()
        names = {gpu.id: gpu.name for gpu in visible_gpus()} if self.gpus else {}
        models = ", ".join(sorted({names[device] for device in self.gpus if device in names}))
        gpus = f"{counted(len(self.gpus), 'GPU')} ({models})" if models else counted(len(self.gpus), "GPU")
        memory = format_size(self.spec.identity.limits.memory_bytes or machine.memory_bytes)
        cores = counted(len(self.cores) or machine.cpus, "CPU core")
        return f"{cores}, {memory} of memory, {gpus if self.gpus else 'no GPU'}"

    def _data(self) -> Path:
        """A mount table shows host paths, so an obfuscated task's data is mounted from a folder of neutral name."""
        mirror = self.workspace / "files"
        return mirror if self.obfuscated and _mirror(self.prepared.public, mirror) else self.prepared.public


def _mirror(source: Path, target: Path) -> bool:
    """Link the files, or copy those that cannot be linked. False if that would copy too much."""
    room = _MOST_COPIED
    for folder, _, names in os.walk(source, followlinks=True):
        copy = target / Path(folder).relative_to(source)
        copy.mkdir()
        for name in names:
            file = Path(folder, name).resolve()
            try:
                os.link(file, copy / name)
            except OSError:
                room -= file.stat().st_size
                if room < 0:
                    shutil.rmtree(target)
                    return False
                shutil.copy2(file, copy / name)
    return True
