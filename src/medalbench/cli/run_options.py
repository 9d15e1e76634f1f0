"""The options that `run`, `resume` and `shell` share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RunArgument = Annotated[Path, Argument(metavar="RUN", help="A folder that `run --out` wrote.")]

AgentOption = Annotated[str | None, Option(metavar="NAME|PATH", help="A built-in agent, a folder or a script.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the agent; repeatable.")
]
SecretOption = Annotated[
    list[str] | None, Option("--secret", metavar="NAME", help="Let this variable of yours into the sandbox.")
]
DescriptionOption = Annotated[str, Option(metavar="KIND", help="official, obfuscated or brief.")]

CpusOption = Annotated[int | None, Option(metavar="N", help="Cores per attempt. [default: an equal share]")]
MemoryOption = Annotated[str | None, Option(metavar="SIZE", help="Memory per attempt, like 32G.")]
GpusOption = Annotated[int | None, Option(metavar="N", help="GPUs per attempt. [default: 0]")]
ShmSizeOption = Annotated[str, Option(metavar="SIZE", help="The size of /dev/shm.")]

SandboxOption = Annotated[str, Option(metavar="NAME", help="auto, bubblewrap, docker, podman, apptainer or none.")]
ImageOption = Annotated[str | None, Option(metavar="NAME", help="The container image.")]
EnvOption = Annotated[
    Path | None, Option(metavar="PREFIX", help="The agent's virtual or conda environment. [default: medalbench's]")
]
MountOption = Annotated[
    list[str] | None, Option("--mount", metavar="HOST:INSIDE", help="Show a folder, read-only; repeatable.")
]
ScratchOption = Annotated[Path | None, Option(metavar="DIR", help="Where agents work. [default: $TMPDIR]")]
NetworkOption = Annotated[str | None, Option(metavar="HOSTS", help="none (the default), open, or a list of hosts.")]

ModelOption = Annotated[
    list[str] | None, Option("--model", metavar="NAME", help="A model that the agent may call; the first is its main.")
]
ModelUrlOption = Annotated[list[str] | None, Option("--model-url", metavar="[MODEL=]URL", help="Where it is served.")]
ModelKeyOption = Annotated[
    list[str] | None, Option("--model-key", metavar="[MODEL=]VARIABLE", help="The variable that holds its key.")
]
MaxRunCostOption = Annotated[
    float | None, Option(metavar="DOLLARS", help="Start no new attempt once the run has cost this much.")
]

WorkersOption = Annotated[int | None, Option(metavar="N", help="Attempts at once. [default: 1, or 32 on a cluster]")]
ExecutorOption = Annotated[str | None, Option(metavar="NAME", help="local (the default), ray or slurm.")]
RayAddressOption = Annotated[str | None, Option(metavar="HOST:PORT", help="The Ray cluster; also RAY_ADDRESS.")]
SlurmOption = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="An option of sbatch, like partition=gpu; repeatable.")
]
# Without its variable, which would take the place of the folder that the run has on record.
MovedDataOption = Annotated[Path | None, Option("--data-dir", help="Where the prepared data lies now.")]
