from pathlib import Path
from typing import Annotated

from typer import Option

from medalbench.cli import options as shared
from medalbench.cli import run_options as flags


def command(
    *,
    ids: shared.IdsOption = None,
    suites: shared.SuiteOption = None,
    lite: shared.LiteOption = False,
    everything: shared.AllOption = False,
    list_file: shared.ListOption = None,
    agent: flags.AgentOption = None,
    command: Annotated[str | None, Option(metavar="CMD", help="A shell command to run as the agent.")] = None,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run.")],
    seeds: Annotated[int, Option(metavar="N", help="Attempts per competition.")] = 1,
    settings: flags.SetOption = None,
    secrets: flags.SecretOption = None,
    description: flags.DescriptionOption = "official",
    preset: Annotated[str | None, Option(metavar="paper", help="The paper's limits and open network.")] = None,
    declare: Annotated[list[str] | None, Option(metavar="TEXT", help="A deviation, for the report.")] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Per attempt, like 90s. [default: the agent's own, or 24h]")
    ] = None,
    grace: Annotated[
        str | None, Option(metavar="TIME", help="Time past the limit to save work. [default: 5% of it, at most 5m]")
    ] = None,
    step_limit: Annotated[int | None, Option(metavar="N", help="Given to the agent as STEP_LIMIT.")] = None,
    cpus: flags.CpusOption = None,
    memory: flags.MemoryOption = None,
    gpus: flags.GpusOption = None,
    shm_size: flags.ShmSizeOption = "4G",
    disk: Annotated[str | None, Option(metavar="SIZE", help="What an attempt may write to disk.")] = None,
    log_size: Annotated[str, Option(metavar="SIZE", help="How much of an agent's output is kept.")] = "256M",
    snapshot_every: Annotated[
        str | None, Option(metavar="TIME", help="Copy and grade the submission this often.")
    ] = None,
    sandbox: flags.SandboxOption = "auto",
    image: flags.ImageOption = None,
    env: flags.EnvOption = None,
    mounts: flags.MountOption = None,
    scratch: flags.ScratchOption = None,
    network: flags.NetworkOption = None,
    models: flags.ModelOption = None,
    model_urls: flags.ModelUrlOption = None,
    model_keys: flags.ModelKeyOption = None,
    price: Annotated[
        list[str] | None, Option(metavar="[MODEL=]IN/OUT", help="Its price in dollars per million tokens.")
    ] = None,
    max_cost: Annotated[float | None, Option(metavar="DOLLARS", help="Per attempt.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="Per attempt.")] = None,
    max_run_cost: flags.MaxRunCostOption = None,
    workers: flags.WorkersOption = None,
    executor: flags.ExecutorOption = None,
    ray_address: flags.RayAddressOption = None,
    slurm: flags.SlurmOption = None,
    data_dir: shared.DataDirOption = None,
    edition: shared.EditionOption = "v1",
    competitions_dirs: shared.CompetitionsDirOption = None,
) -> None:
    """Run an agent on competitions, each attempt in a sandbox."""
    from medalbench.catalog import Catalog, Selection
    from medalbench.cli.run_output import show_ended_run
    from medalbench.runner.options import RunOptions
    from medalbench.runner.start import start_run

    options = RunOptions(
        competitions=Catalog(competitions_dirs).select(Selection(ids, suites, lite, everything, list_file)),
        out=out,
        agent=agent,
        command=command,
        settings=settings or (),
        secrets=secrets or (),
        seeds=seeds,
        edition=shared.parse_edition(edition),
        description=description,
        preset=preset,
        declarations=declare or (),
        time_limit=time_limit,
        grace=grace,
        step_limit=step_limit,
        cpus=cpus,
        memory=memory,
        gpus=gpus,
        shm_size=shm_size,
        disk=disk,
        log_size=log_size,
        snapshot_every=snapshot_every,
        sandbox=sandbox,
        image=image,
        env=env,
        mounts=mounts or (),
        scratch=scratch,
        network=network,
        models=models or (),
        model_urls=model_urls or (),
        model_keys=model_keys or (),
        prices=price or (),
        max_cost=max_cost,
        max_tokens=max_tokens,
        max_run_cost=max_run_cost,
        workers=workers,
        executor=executor,
        ray_address=ray_address,
        slurm=slurm or (),
        data_dir=data_dir,
        competitions_dirs=competitions_dirs or (),
    )
    show_ended_run(start_run(options))
