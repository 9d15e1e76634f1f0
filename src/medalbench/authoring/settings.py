"""A YAML file of flat settings that a person edits. Each error names its line."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import NewerFormatError
from medalbench.core.text import excerpt, read_text

Settings = TypeVar("Settings", bound=msgspec.Struct)

_EXPECTED: dict[Any, str] = {str: "text", int: "a whole number", float: "a number", tuple[str, ...]: "a list: [a, b]"}


class SettingError(UsageError):
    def __init__(self, cause: str, next_step: str, setting: str) -> None:
        super().__init__(cause, next_step)
        self.setting = setting


def read_settings(
    path: Path, kind: type[Settings], *, newest_version: int, check: Callable[[Settings], None]
) -> Settings:
    nodes = _nodes_of(path)
    values = {name: _value_of(node) for name, (_, node) in nodes.items()}
    version = values.get("format_version")
    if isinstance(version, str) and version.isdecimal() and int(version) > newest_version:
        raise NewerFormatError(
            f"{path} has format version {version}, and this medalbench reads up to version {newest_version}.",
            "Upgrade medalbench to open it.",
        )
    try:
        settings = _convert(values, kind)
        check(settings)
    except SettingError as error:
        line = f", line {nodes[error.setting][0]}" if error.setting in nodes else ""
        raise UsageError(f"{path}{line}: {error.cause}", error.next_step) from error
    return settings


def _nodes_of(path: Path) -> dict[str, tuple[int, yaml.Node]]:
    """Each setting's line and value. Values stay text, so that `no` and `007` are not taken for False and 7."""
    try:
        document = yaml.compose(read_text(path, "settings file"), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise UsageError(
            f"{place}: this is not YAML ({getattr(error, 'problem', error)}).",
            "Check brackets and indentation, and put a value that holds `: ` or `#` in quotes.",
        ) from error
    if not isinstance(document, yaml.MappingNode):
        raise UsageError(f"{path} holds no settings.", "Each line must read `name: value`.")
    nodes: dict[str, tuple[int, yaml.Node]] = {}
    for key, node in document.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in nodes:
            raise UsageError(f"{path}, line {line}: `{name}` is also set on line {nodes[name][0]}.", "Keep only one.")
        nodes[name] = line, node
    return nodes


def _value_of(node: yaml.Node) -> object:
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else None for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return ", ".join(f"{key.value}={value.value}" for key, value in node.value)
    return "" if node.style is None and node.value in ("null", "~") else node.value.strip()  # type: ignore[attr-defined]


def _convert(values: dict[str, object], kind: type[Settings]) -> Settings:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    converted = {}
    for name, value in values.items():
        if name not in fields:
            unknown = unknown_name("setting", name, fields)
            raise SettingError(unknown.cause, unknown.next_step, name)
        if value != "":
            converted[name] = _convert_one(name, value, fields[name].type)
    for name, field in fields.items():
        if field.required and name not in converted:
            raise SettingError(f"`{name}` is not set.", f"Give it a line `{name}: VALUE`.", name)
    return kind(**converted)


def _convert_one(name: str, value: object, expected: Any) -> Any:
    is_lone_item = expected == tuple[str, ...] and isinstance(value, str)
    try:
        return msgspec.convert([value] if is_lone_item else value, expected, strict=False)
    except msgspec.ValidationError as error:
        what = _EXPECTED.get(expected) or " or ".join(expected.__args__)
        raise SettingError(f"`{name}` cannot be {excerpt(value)}.", f"It must be {what}.", name) from error
