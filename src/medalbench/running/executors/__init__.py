"""Where attempts run: this machine, Ray or Slurm. An executor only submits, polls and cancels."""

from medalbench.core.errors import unknown_name
from medalbench.running.executors.protocol import Executor
from medalbench.running.spec import Spec

NAMES = ("local", "ray", "slurm")


def open_executor(spec: Spec) -> Executor:
    match spec.placement.executor:
        case "local":
            from medalbench.running.executors.local import LocalExecutor

            return LocalExecutor(spec.identity.limits, min(spec.placement.workers, spec.identity.attempts))
        case "ray":
            from medalbench.running.executors.ray import RayExecutor

            return RayExecutor(spec)
        case "slurm":
            from medalbench.running.executors.slurm import SlurmExecutor

            return SlurmExecutor(spec)
    raise unknown_name("executor", spec.placement.executor, NAMES)
