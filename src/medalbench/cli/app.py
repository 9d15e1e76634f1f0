"""A command's typer app, with what commands share: `--verbose`, the selection, and the checks of its arguments."""

import functools
import importlib
import inspect
import logging
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from medalbench import __version__
from medalbench.cli.options import selection_flags
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import expand_home
from medalbench.core.logs import logs_shown

log = logging.getLogger(__name__)

_VERBOSE = inspect.Parameter(
    "verbose",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("-v", "--verbose", help="Log each step on standard error.")],
)


class _Command(TyperCommand):
    """Lets an option whose help shows `VALUE...` take every word up to the next option, as a shell's `*` gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        several = {flag for one in self.params if (one.metavar or "").endswith("...") for flag in one.opts}
        words: list[str] = []
        flag = ""
        for word in args:
            if word.startswith("-"):
                flag = word if word in several else ""
            elif flag and words[-1] != flag:
                words.append(flag)
            words.append(word)
        return super().parse_args(ctx, words)


class _EachOptionOnce(_Command):
    """Refuses a repeated option that takes one value, where the last would otherwise win in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = [word.partition("=")[0] for word in args]
        for option in self.params:
            if not option.multiple and sum(map(flags.count, option.opts)) > 1 and option.opts[0].startswith("-"):
                raise UsageError(f"{option.opts[0]} is given more than once.", "It takes one value: keep one.")
        return super().parse_args(ctx, args)


def load_command(name: str) -> typer.Typer:
    module = importlib.import_module(f"medalbench.cli.commands.{name.replace('-', '_')}")
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
    kind = _EachOptionOnce if getattr(module, "EACH_OPTION_ONCE", False) else _Command
    app.command(cls=kind, context_settings=settings)(_with_shared_options(name, module.command))
    return app


def _with_shared_options(name: str, function: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(function)
    flags = inspect.signature(selection_flags).parameters if "selection" in signature.parameters else None

    @functools.wraps(function)
    def command(*, verbose: bool, **arguments: Any) -> None:
        with logs_shown() if verbose else nullcontext():
            log.info("medalbench %s: %s", __version__, name)
            try:
                checked = {key: _checked(value) for key, value in arguments.items()}
                if flags:
                    checked["selection"] = selection_flags(*map(checked.pop, flags))
                function(**checked)
            except (MedalbenchError, OSError):
                log.debug("%s failed", name, exc_info=True)
                raise

    parameters = list(signature.parameters.values())
    if flags:
        place = list(signature.parameters).index("selection")
        parameters[place : place + 1] = flags.values()
    command.__signature__ = signature.replace(parameters=[*parameters, _VERBOSE])  # type: ignore[attr-defined]
    return command


def _checked(value: Any) -> Any:
    """An argument with `~` expanded in paths. Refuses one that no record could store."""
    if isinstance(value, list):
        return [_checked(item) for item in value]
    if isinstance(value, str | Path) and any("\udc80" <= letter <= "\udcff" for letter in str(value)):
        raise UsageError(f"The argument {str(value)!a} is not UTF-8, so it cannot be stored.", "Rename or retype it.")
    return expand_home(value) if isinstance(value, Path) else value
