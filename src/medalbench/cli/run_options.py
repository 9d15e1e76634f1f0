"""The flags of `run`, `resume` and `shell`, made from the fields of RunConfig."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from medalbench.runner.config import OPTIONS, TYPES, flags_of

Command = TypeVar("Command", bound=Callable[..., None])

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `run --out` wrote.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Make every check, write nothing, and show attempts, time, disk and cost.")
]
AttemptArgument = Annotated[str, typer.Argument(metavar="ID/seed-N", help="An attempt, as `status` names it.")]
# Without its variable, which would take the place of the folder that the run has on record.
TrustOption = Annotated[bool, typer.Option("--trust", help="Go on although the run is from a bundle: runs its code.")]
MovedDataOption = Annotated[Path | None, typer.Option("--data-dir", help="Where the prepared data lies now.")]


def with_options(shown: Iterable[str], hidden: Iterable[str] = ()) -> Callable[[Command], Command]:
    """Give a command the flags of these fields in place of its `**options`."""

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [_parameter(name, hide=False) for name in shown] + [_parameter(name, hide=True) for name in hidden]
        vars(command)["__signature__"] = inspect.Signature([*own, *added])
        return command

    return decorate


def _parameter(name: str, *, hide: bool) -> inspect.Parameter:
    option, kind = OPTIONS[name], TYPES[name]
    if get_origin(kind) is tuple:
        kind = list[Path] | None if Path in get_args(kind) else list[str] | None
    flag = typer.Option(*flags_of(name), metavar=option.metavar or None, help=option.help, hidden=hide)
    annotation: Any = Annotated[kind, flag]
    default = False if kind is bool else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
