"""Where jobs run: this machine, Ray, Slurm or a third party's. An executor only submits, polls and cancels."""

from collections.abc import Mapping

from medalbench.core.errors import unknown_name
from medalbench.core.extras import import_object
from medalbench.episode.spec import Limits, Placement
from medalbench.runner.executors.protocol import Executor

_BUILT_IN = {name: f"{__name__}.{name}:{name.title()}Executor" for name in ("local", "ray", "slurm")}


def executor_name(typed: str) -> str:
    name = typed.strip() if ":" in typed else typed.strip().lower()
    if ":" not in name and name not in _BUILT_IN:
        raise unknown_name("executor", typed, _BUILT_IN)
    return name


def open_executor(placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> Executor:
    name = executor_name(placement.executor)
    executor: type[Executor] = import_object(_BUILT_IN.get(name, name), "executor")
    return executor(placement, limits, secrets)
