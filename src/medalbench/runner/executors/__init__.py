"""Where attempts run: this machine, Ray or Slurm. An executor only submits, polls and cancels."""

from medalbench.core.errors import unknown_name
from medalbench.episode.spec import Spec
from medalbench.runner.executors.protocol import Executor

NAMES = ("local", "ray", "slurm")


def open_executor(spec: Spec) -> Executor:
    match spec.placement.executor:
        case "local":
            from medalbench.runner.executors.local import LocalExecutor

            return LocalExecutor(spec.identity.limits, min(spec.placement.workers, spec.identity.attempts))
        case "ray":
            from medalbench.runner.executors.ray import RayExecutor

            return RayExecutor(spec)
        case "slurm":
            from medalbench.runner.executors.slurm import SlurmExecutor

            return SlurmExecutor(spec)
    raise unknown_name("executor", spec.placement.executor, NAMES)
