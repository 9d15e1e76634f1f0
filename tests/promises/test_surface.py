"""Programs written against a release keep working: surface.txt only ever gains lines.

Run this file as a module to print the present surface: python -m tests.promises.test_surface
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import typer

import medalbench
from medalbench.catalog.listing import Listing
from medalbench.cli import SUMMARIES, load_command

MODULES = ["medalbench", "medalbench.define", "medalbench.compat"]
COMPAT_UTILS = ["get_logger", "get_timestamp", "load_answers", "read_csv", "read_jsonl"]
# Of these classes, only the members that the manual names are public.
PUBLIC_MEMBERS = {
    "medalbench.Run": {"path", "attempts"},
    "medalbench.define.ClassName": set(),
    "medalbench.define.Context": {"download", "public", "private", "split", "generator"},
    "medalbench.define.Number": {"minimum", "maximum"},
    "medalbench.define.Text": set(),
    "medalbench.compat.Competition": {"prepare_fn"},
    "medalbench.compat.Grader": {"__call__", "grade_fn", "is_lower_better", "rank_score"},
}


def parameters(name, function):
    """A line for each parameter, so that a new one changes no other line."""
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
        written = re.sub(r"<.*>", "...", str(parameter.replace(annotation=parameter.empty)))
        if parameter.name != "self":
            yield f"{name}({where}: {written})"


def members(name, value):
    if inspect.isfunction(value):
        yield from parameters(name, value)
        return
    yield name
    if not inspect.isclass(value):
        return
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    fields = getattr(value, "__struct_fields__", fields)
    methods = {attribute: member for attribute, member in vars(value).items() if inspect.isfunction(member)}
    usual = {"__init__", "__call__", *(attribute for attribute in [*fields, *methods] if not attribute.startswith("_"))}
    public = PUBLIC_MEMBERS.get(name, usual)
    yield from (f"{name}.{field}" for field in fields if field in public)
    for attribute, method in methods.items():
        if attribute in public:
            yield from parameters(f"{name}.{attribute}", method)


def python_surface():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from members(f"{module.__name__}.{name}", getattr(module, name))
    for name in COMPAT_UTILS:
        yield from members(f"medalbench.compat.utils.{name}", getattr(medalbench.compat.utils, name))
    yield from members("medalbench.list_competitions()[0]", Listing)


def command_line_surface():
    for name in SUMMARIES:
        yield f"medalbench {name}"
        options = typer.main.get_command(load_command(name)).params
        arguments = [option for option in options if option.param_type_name == "argument"]
        yield from (f"medalbench {name} <argument {place}>" for place in range(len(arguments)))
        for option in options:
            for flag in [] if option in arguments else option.opts + option.secondary_opts:
                yield f"medalbench {name} {flag}{'' if option.is_flag else ' VALUE'}{' (required)' * option.required}"


def surface():
    return list(dict.fromkeys([*python_surface(), *command_line_surface()]))


def test_the_surface_is_the_pinned_one():
    pinned, present = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), set(surface())

    assert sorted(pinned - present) == [], "this would break programs written against a release"
    assert sorted(present - pinned) == [], "add what is new and deliberate to surface.txt"


if __name__ == "__main__":
    print(*surface(), sep="\n")
