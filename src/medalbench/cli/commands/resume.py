from typing import Annotated

from typer import Option

from medalbench.cli import run_options as flags
from medalbench.cli.options import CompetitionsDirOption
from medalbench.core.errors import UsageError

# Taken only in order to say why they are refused.
_IDENTITY_FLAGS = (
    *("--agent", "--command", "--set", "--model", "--seeds", "--edition", "--description", "--preset", "--network"),
    *("--time-limit", "--step-limit", "--cpus", "--memory", "--gpus", "--max-cost", "--max-tokens", "--sandbox"),
    *("--image", "--suite", "-c"),
)


def command(
    run: flags.RunArgument,
    redo: Annotated[
        list[str] | None, Option(metavar="ID/seed-N", help="Repeat an attempt that has a final result; repeatable.")
    ] = None,
    reason: Annotated[
        str, Option(metavar="TEXT", help="Why it is repeated. Reports show this.", show_default=False)
    ] = "",
    env: flags.EnvOption = None,
    mounts: flags.MountOption = None,
    scratch: flags.ScratchOption = None,
    model_urls: flags.ModelUrlOption = None,
    model_keys: flags.ModelKeyOption = None,
    max_run_cost: flags.MaxRunCostOption = None,
    workers: flags.WorkersOption = None,
    executor: flags.ExecutorOption = None,
    ray_address: flags.RayAddressOption = None,
    slurm: flags.SlurmOption = None,
    data_dir: flags.MovedDataOption = None,
    competitions_dirs: CompetitionsDirOption = None,
    identity: Annotated[list[str] | None, Option(*_IDENTITY_FLAGS, hidden=True)] = None,
) -> None:
    """Finish a run that was stopped.

    Finished attempts stay as they are, and an option that is left out keeps the run's value. The agent, models, limits,
    edition and seeds are the run's identity: to change them, start a new run.
    """
    from medalbench.cli.run_output import show_ended_run
    from medalbench.runner.options import PlacementOptions
    from medalbench.runner.start import resume_run

    if identity:
        raise UsageError(
            f"The option given as {identity[0]!r} is part of the run's identity, which all its attempts share.",
            "Leave it out to keep the run's own, or start a new run with it.",
        )
    options = PlacementOptions(
        data_dir=data_dir,
        competitions_dirs=competitions_dirs or (),
        env=env,
        scratch=scratch,
        mounts=mounts or (),
        model_urls=model_urls or (),
        model_keys=model_keys or (),
        max_run_cost=max_run_cost,
        workers=workers,
        executor=executor,
        ray_address=ray_address,
        slurm=slurm or (),
    )
    show_ended_run(resume_run(run, options, redo or (), reason))
