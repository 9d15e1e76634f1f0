"""A run's options, each declared once. The command line, the Python API and a YAML file all fill in this class."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import expand_home
from medalbench.core.quantities import parse_duration, parse_size
from medalbench.core.records import parse_edition
from medalbench.core.text import read_text

Texts = tuple[str, ...]

SELECTING = ("competitions", "suite", "lite", "all", "list")
# What `resume` takes in order to add attempts.
GROWING = (*SELECTING, "seeds")


@dataclass(frozen=True)
class Option:
    """What the command line shows of a field, and where its value goes."""

    metavar: str
    help: str
    # Its flags, if they are not the field's name. The first is the one that messages use.
    flags: Texts = ()
    # The field of the spec that takes `parse(value)`, as `limits.NAME`, `identity.NAME` or `placement.NAME`.
    # An option without one is used by name in planning.py.
    stores: str = ""
    parse: Callable[[Any], object] = lambda value: value
    least: int | None = None
    # `episode` options also serve `shell` and `Environment`, and `resume` may change those that are `movable`.
    scope: Literal["episode", "run"] = "episode"
    movable: bool = False


def _one_of(what: str, *choices: str) -> Callable[[str], str]:
    def choose(typed: str) -> str:
        if typed.strip().lower() not in choices:
            raise unknown_name(what, typed, choices)
        return typed.strip().lower()

    return choose


def _absolute(path: Path) -> str:
    return str(path.resolve())


def _environment(path: Path) -> str:
    from medalbench.agents.installing import environment_named

    return str(environment_named(path))


def _grace(typed: str) -> float:
    return 0.0 if re.fullmatch(r"[0.]+ ?[smh]?", typed.strip()) else parse_duration(typed)


def _run_cost(dollars: float) -> float:
    if not 0 < dollars < math.inf:
        raise UsageError(f"--max-run-cost is {dollars}.", "Give a number of dollars above zero.")
    return dollars


def _sentences(texts: Texts) -> Texts:
    return tuple(filter(None, map(str.strip, texts)))


# fmt: off
@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """The options of `medalbench run`, by the names of its flags; `settings` is `--set`. None is the default.

    A duration is text such as `90s`, or a number of seconds. A repeatable option takes one value or several, and one
    of `KEY=VALUE` also a mapping.
    """

    competitions: Annotated[Texts, Option(
        "ID", "A competition; repeatable.", ("-c", "--competition-id", "--competition"), scope="run")] = ()
    suite: Annotated[Texts, Option(
        "NAME", "low, medium, high, split75, dev, systemcard, starter, or a folder of your own.", scope="run")] = ()
    lite: Annotated[bool, Option("", "The 22 competitions of low complexity.", scope="run")] = False
    all: Annotated[bool, Option("", "All 82 Kaggle competitions.", ("--all", "-a"), scope="run")] = False
    list: Annotated[Path | None, Option(
        "FILE", "A file of competition ids, one a line.", ("--list", "-l"), scope="run")] = None
    out: Annotated[Path | None, Option("RUN", "A new folder for the run.", scope="run")] = None
    seeds: Annotated[int | None, Option(
        "N", "Attempts per competition. [default: 1]", stores="identity.seeds", least=1, scope="run")] = None
    first_seed: Annotated[int | None, Option(
        "N", "The number of the first seed, for a run to pool with another. [default: 0]",
        stores="identity.first_seed", least=0, scope="run")] = None

    agent: Annotated[str | None, Option("NAME|PATH", "A built-in agent, a folder or a script.")] = None
    command: Annotated[str | None, Option("CMD", "A shell command to run as the agent.")] = None
    settings: Annotated[Texts, Option("KEY=VALUE", "A setting of the agent; repeatable.", ("--set",))] = ()
    secret: Annotated[Texts, Option("NAME", "Let this variable of yours into the sandbox; repeatable.")] = ()
    edition: Annotated[str | None, Option(
        "NAME", "corrected (the default), or v1: the reference's files and scores.",
        stores="identity.edition", parse=parse_edition)] = None
    description: Annotated[str | None, Option(
        "KIND", "official, obfuscated or brief. [default: official, where it was prepared]",
        stores="identity.description", parse=_one_of("description", "official", "obfuscated", "brief"))] = None
    preset: Annotated[str | None, Option(
        "paper", "The paper's limits and open network.",
        stores="identity.preset", parse=_one_of("preset", "paper"), scope="run")] = None
    scored_submissions: Annotated[int | None, Option(
        "N", "Let the agent see this many test scores. Such results stand apart. [default: 0]",
        stores="identity.scored_submissions", least=0)] = None
    train_rows: Annotated[int | None, Option(
        "N", "Give the agent a seeded sample of the training rows.", stores="identity.train_rows", least=1)] = None
    declare: Annotated[Texts, Option(
        "TEXT", "A deviation, for the report.", stores="identity.declarations", parse=_sentences, scope="run")] = ()

    time_limit: Annotated[str | None, Option(
        "TIME", "Per attempt, like 90s. [default: the agent's own, or 24h]",
        stores="limits.time_seconds", parse=parse_duration)] = None
    grace: Annotated[str | None, Option(
        "TIME", "Time past the limit to save work. [default: 5% of it, at most 5m]",
        stores="limits.grace_seconds", parse=_grace)] = None
    step_limit: Annotated[int | None, Option(
        "N", "Given to the agent as STEP_LIMIT.", stores="limits.steps", least=1)] = None
    cpus: Annotated[int | None, Option(
        "N", "Cores per attempt. [default: an equal share]", stores="limits.cpus", least=1)] = None
    memory: Annotated[str | None, Option(
        "SIZE", "Memory per attempt, like 32G. [default: an equal share]",
        stores="limits.memory_bytes", parse=parse_size)] = None
    max_processes: Annotated[int | None, Option(
        "N", "Processes and threads per attempt. [default: 256 for each core, and at least 4096]",
        stores="limits.processes", least=1)] = None
    gpus: Annotated[int | None, Option("N", "GPUs per attempt. [default: 0]", stores="limits.gpus", least=0)] = None
    shm_size: Annotated[str | None, Option(
        "SIZE", "The size of /dev/shm. [default: 4G]", stores="limits.shm_bytes", parse=parse_size)] = None
    disk: Annotated[str | None, Option(
        "SIZE", "What an attempt may write to disk. [default: an equal share]",
        stores="limits.disk_bytes", parse=parse_size)] = None
    log_size: Annotated[str | None, Option(
        "SIZE", "How much of an agent's output is kept. [default: 256M]",
        stores="limits.log_bytes", parse=parse_size, scope="run")] = None
    snapshot_every: Annotated[str | None, Option(
        "TIME", "Copy and grade the submission this often.",
        stores="identity.snapshot_seconds", parse=parse_duration, scope="run")] = None

    sandbox: Annotated[str | None, Option(
        "NAME", "auto (the default), bubblewrap, docker, podman, apptainer, none, or MODULE:CLASS.")] = None
    image: Annotated[str | None, Option("NAME", "The container image.")] = None
    env: Annotated[Path | None, Option(
        "PREFIX", "A virtual or conda environment, or `standard` for PyTorch and the like. [default: medalbench's]",
        stores="placement.environment", parse=_environment, movable=True)] = None
    mount: Annotated[Texts, Option("HOST:INSIDE", "Show a folder, read-only; repeatable.", movable=True)] = ()
    scratch: Annotated[Path | None, Option(
        "DIR", "Where agents work. [default: $TMPDIR, or a temporary folder on disk]",
        stores="placement.scratch", parse=_absolute, movable=True)] = None
    network: Annotated[str | None, Option("HOSTS", "none (the default), open, or a list of hosts.")] = None

    model: Annotated[Texts, Option("NAME", "A model that the agent may call; the first is its main one.")] = ()
    model_url: Annotated[Texts, Option("[MODEL=]URL", "Where it is served.", movable=True)] = ()
    model_key: Annotated[Texts, Option("[MODEL=]VARIABLE", "The variable that holds its key.", movable=True)] = ()
    price: Annotated[Texts, Option("[MODEL=]IN/OUT", "Its price in dollars per million tokens.")] = ()
    max_cost: Annotated[float | None, Option("DOLLARS", "Per attempt.", stores="limits.max_cost")] = None
    max_tokens: Annotated[int | None, Option("N", "Per attempt.", stores="limits.max_tokens")] = None
    max_run_cost: Annotated[float | None, Option(
        "DOLLARS", "Make no more model calls once the run has cost this much.",
        stores="placement.max_run_cost", parse=_run_cost, scope="run", movable=True)] = None

    workers: Annotated[int | None, Option(
        "N", "Attempts at once. [default: 1, or 32 on a cluster]",
        stores="placement.workers", least=1, scope="run", movable=True)] = None
    executor: Annotated[str | None, Option(
        "NAME", "local (the default), ray, slurm, or MODULE:CLASS.", scope="run", movable=True)] = None
    ray_address: Annotated[str | None, Option(
        "HOST:PORT", "The Ray cluster; also RAY_ADDRESS.",
        stores="placement.ray_address", scope="run", movable=True)] = None
    slurm: Annotated[Texts, Option(
        "KEY=VALUE", "An option of sbatch, like partition=gpu; repeatable.", scope="run", movable=True)] = ()
    data_dir: Annotated[Path | None, Option(
        "DIR", "Where prepared data lies; also MEDALBENCH_DATA_DIR. [default: ~/.cache/medalbench/data]",
        stores="placement.data_dir", parse=_absolute, movable=True)] = None
    competitions_dir: Annotated[tuple[Path, ...], Option(
        "DIR", "A folder of your own competitions; also MEDALBENCH_COMPETITIONS.", movable=True)] = ()
    # fmt: on

    def __post_init__(self) -> None:
        for name in OPTIONS:
            object.__setattr__(self, name, _coerce(name, getattr(self, name)))

    @classmethod
    def from_mapping(cls, options: Mapping[str, object]) -> Self:
        """From options by the names of fields or of flags. A mistyped name gets the nearest ones."""
        values: dict[str, Any] = {}
        for key, value in options.items():
            name = field_named(key)
            if name in values:
                raise UsageError(f"The option {key} is given twice.", "Give it once, with a list for several values.")
            values[name] = value
        return cls(**values)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        options = read_options(path)
        try:
            return cls.from_mapping(options)
        except UsageError as error:
            raise UsageError(f"{path}: {error.cause}", error.next_step) from error

    def given(self) -> dict[str, Any]:
        """The options that are not at their default."""
        return {name: value for name, value in vars(self).items() if value not in (None, ()) and value is not False}

    def overridden_by(self, other: "RunConfig") -> "RunConfig":
        """`other` wins. Its selection or agent replaces ours whole, and its KEY=VALUE pairs are added to ours."""
        ours, theirs = self.given(), other.given()
        for group in (SELECTING, ("agent", "command")):
            if theirs.keys() & group:
                ours = {name: value for name, value in ours.items() if name not in group}
        pairs = {name: ours.get(name, ()) + theirs.get(name, ()) for name in ("settings", "slurm")}
        return RunConfig(**(ours | theirs | pairs))

    def stored_in(self, part: Literal["identity", "limits", "placement"]) -> dict[str, Any]:
        """The given options that go straight into that part of the spec, parsed and by its names."""
        options = ((OPTIONS[name], value) for name, value in self.given().items())
        return {
            option.stores.partition(".")[2]: option.parse(value)
            for option, value in options
            if option.stores.startswith(part)
        }


OPTIONS: dict[str, Option] = {field.name: get_args(field.type)[1] for field in fields(RunConfig)}
TYPES: dict[str, Any] = {field.name: get_args(field.type)[0] for field in fields(RunConfig)}


def flags_of(name: str) -> Texts:
    return OPTIONS[name].flags or (f"--{name.replace('_', '-')}",)


def field_named(key: str) -> str:
    """The field that a key of a file or of the API means."""
    names = {flag.lstrip("-").replace("-", "_"): name for name in OPTIONS for flag in (name, *flags_of(name))}
    spelled = re.sub(r"[- ]", "_", key.strip().lstrip("-").lower())
    if spelled not in names:
        raise unknown_name("option", key, [name for name in names if len(name) > 1], "See: medalbench run --help")
    return names[spelled]


def read_options(path: Path) -> dict[str, Any]:
    """A YAML file's keys, with each value as it was typed: YAML itself would read `1:30` as 90, and `no` as false."""
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            keys = [key.value for key, _ in node.value]
            if twice := next((key for key in keys if keys.count(key) > 1), None):
                raise UsageError(f"{path} has the key {twice} twice.", "Keep one, with a list for several values.")
            return super().construct_mapping(node, deep)

        def construct_scalar(self, node: Any) -> Any:
            is_null = not node.style and node.value in ("", "~", "null")
            return None if is_null else super().construct_scalar(node)

    try:
        options = yaml.load(read_text(path, "configuration"), Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}", "Fix that line.") from error
    if not isinstance(options, dict) or None in options:
        raise UsageError(f"{path} holds no options.", "Write one on each line, like `time_limit: 10m`.")
    return options


def _coerce(name: str, value: object) -> object:
    """A value as the field's type, from any of the forms in which people give it."""
    kind = TYPES[name]
    if get_origin(kind) is tuple:
        if isinstance(value, Mapping):
            value = [f"{key}={'' if each is None else each}" for key, each in value.items()]
        several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(_coerce_one(name, each, get_args(kind)[0]) for each in several if each is not None)
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    return (False if kind is bool else None) if value is None else _coerce_one(name, value, kind)


def _coerce_one(name: str, value: object, kind: type) -> object:
    flag, least = flags_of(name)[0], OPTIONS[name].least
    if isinstance(value, str | os.PathLike | int | float) and (kind is bool or not isinstance(value, bool)):
        if kind is str or kind is Path:
            text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
            return expand_home(text) if kind is Path else text
        try:
            typed = {"yes": "true", "no": "false"}.get(value.lower(), value) if isinstance(value, str) else value
            number: float = msgspec.convert(typed, kind, strict=False)
        except msgspec.ValidationError:
            pass
        else:
            if least is not None and number < least:
                raise UsageError(f"{flag} is {number}.", f"Give {least} or more.")
            return number
    wanted = {int: "a whole number", float: "a number", bool: "true or false", Path: "a path"}.get(kind, "one text")
    raise UsageError(f"{flag} is {value!r}.", f"Give {wanted}.")
