from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from medalbench.cli import options as shared
from medalbench.cli import run_options as flags


def command(
    competition_id: Annotated[str, Argument(metavar="ID", help="A prepared competition.")],
    command: Annotated[str | None, Option(metavar="CMD", help="Run this in place of a shell.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep submission/, code/ and logs/ here.")] = None,
    agent: flags.AgentOption = None,
    settings: flags.SetOption = None,
    secrets: flags.SecretOption = None,
    description: flags.DescriptionOption = "official",
    cpus: flags.CpusOption = None,
    memory: flags.MemoryOption = None,
    gpus: flags.GpusOption = None,
    shm_size: flags.ShmSizeOption = "4G",
    sandbox: flags.SandboxOption = "auto",
    image: flags.ImageOption = None,
    env: flags.EnvOption = None,
    mounts: flags.MountOption = None,
    scratch: flags.ScratchOption = None,
    network: flags.NetworkOption = None,
    models: flags.ModelOption = None,
    model_urls: flags.ModelUrlOption = None,
    model_keys: flags.ModelKeyOption = None,
    data_dir: shared.DataDirOption = None,
    edition: shared.EditionOption = "v1",
    competitions_dirs: shared.CompetitionsDirOption = None,
) -> None:
    """Open a shell in the sandbox that an agent gets. With --agent, its files and variables are there too."""
    from medalbench.runner.options import SetupOptions
    from medalbench.runner.shell import open_shell

    options = SetupOptions(
        competitions=[competition_id],
        command=command,
        agent=agent,
        settings=settings or (),
        secrets=secrets or (),
        description=description,
        cpus=cpus,
        memory=memory,
        gpus=gpus,
        shm_size=shm_size,
        sandbox=sandbox,
        image=image,
        env=env,
        mounts=mounts or (),
        scratch=scratch,
        network=network,
        models=models or (),
        model_urls=model_urls or (),
        model_keys=model_keys or (),
        data_dir=data_dir,
        edition=shared.parse_edition(edition),
        competitions_dirs=competitions_dirs or (),
    )
    raise Exit(open_shell(options, keep=out))
