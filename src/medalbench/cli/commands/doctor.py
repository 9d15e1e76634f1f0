import os
import shutil
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import msgspec
import psutil

from medalbench.catalog import Catalog
from medalbench.cli.options import DataDirOption, JsonOption
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space, to_json
from medalbench.core.parallel import cores
from medalbench.core.quantities import format_size
from medalbench.core.text import counted, printable
from medalbench.data.kaggle import NoCredentialsError, find_credentials
from medalbench.data.layout import DataDir
from medalbench.gateway.routes import PROVIDER_KEY_VARIABLES
from medalbench.sandboxes.checks import check_setup
from medalbench.sandboxes.choice import NAMES, sandbox_named
from medalbench.sandboxes.hardware import visible_gpus
from medalbench.sandboxes.workspace import default_scratch

# Each extra's purpose, and the modules that it brings.
EXTRAS = {
    "audit": ("the plagiarism check", ("tree_sitter", "tree_sitter_python")),
    "familiarity": ("the command familiarity", ("torch", "transformers")),
    "harbor": ("running what the command tasks writes, on Python 3.12 or later", ("harbor",)),
    "inspect": ("inspect eval, and export --format inspect", ("inspect_ai",)),
    "ray": ("--executor ray", ("ray",)),
    "slurm": ("--executor slurm", ("submitit",)),
    "trl": ("training with tools_for", ("trl",)),
}
_LEAST_FREE = 2**30


class Check(msgspec.Struct, frozen=True):
    topic: str
    name: str
    ok: bool
    detail: str
    next_step: str = ""


def examine(data_dir: DataDir) -> list[Check]:
    with ThreadPoolExecutor() as pool:
        sandboxes = list(pool.map(_sandbox, [name for name in NAMES if name != "none"]))
    return [*sandboxes, *_hardware(), *_disks(data_dir), _kaggle(), *_model_keys(), *_extras()]


def _sandbox(name: str) -> Check:
    sandbox = sandbox_named(name)
    try:
        if problem := sandbox.problem():
            raise problem
        if name != "bubblewrap":
            return Check("Sandboxes", name, True, "Installed. It takes an --image.")
        check_setup(sandbox)
    except MedalbenchError as error:
        return Check("Sandboxes", name, False, error.cause, error.next_step)
    return Check("Sandboxes", name, True, "Python starts in it. It is the default.", sandbox.gaps.get("root", ""))


def _hardware() -> Iterator[Check]:
    yield Check("Hardware", "CPU", True, f"{counted(cores(), 'core')}, {format_size(psutil.virtual_memory().total)}")
    gpus = visible_gpus()
    for gpu in gpus:
        yield Check(
            "Hardware", f"GPU {gpu.id}", True, gpu.name + (f", {format_size(gpu.memory)}" if gpu.memory else "")
        )
    if not gpus:
        yield Check("Hardware", "GPU", False, _why_no_gpu(), "Only --gpus needs one.")


def _why_no_gpu() -> str:
    if not shutil.which("nvidia-smi"):
        return "NVIDIA's driver is not installed: there is no nvidia-smi."
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return f"nvidia-smi lists none that CUDA_VISIBLE_DEVICES={os.environ['CUDA_VISIBLE_DEVICES']} allows."
    return "nvidia-smi lists none."


def _disks(data_dir: DataDir) -> Iterator[Check]:
    catalog = Catalog()
    lite, full = (
        sum(catalog.facts(name).size_gb or 0 for name in catalog.suite(suite)) for suite in ("low", "split75")
    )
    sizes = f" Kaggle's data is {lite:,.0f} GB for the Lite suite, and {full:,.0f} GB for the whole benchmark."
    yield _disk("data", data_dir.root, "--data-dir", sizes)
    yield _disk("scratch", default_scratch(), "--scratch", " Agents work there.")


def _disk(name: str, folder: Path, flag: str, remark: str) -> Check:
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        return Check("Disk", name, False, f"{existing} is not a folder that you can write.", f"Give {flag} another.")
    free = free_space(existing)
    next_step = "" if free >= _LEAST_FREE else f"Free some space, or give {flag} another folder."
    return Check("Disk", name, not next_step, f"{format_size(free)} free in {folder}.{remark}", next_step)


def _kaggle() -> Check:
    if places := [credential.place for credential in find_credentials()]:
        return Check("Credentials", "Kaggle", True, f"Found in {' and '.join(places)}; not tried.")
    missing = NoCredentialsError()
    return Check("Credentials", "Kaggle", False, missing.cause, missing.next_step)


def _model_keys() -> Iterator[Check]:
    found = [name for name in PROVIDER_KEY_VARIABLES if os.environ.get(name, "").strip()]
    yield from (Check("Credentials", name, True, "Set; not tried.") for name in found)
    if not found:
        yield Check(
            "Credentials",
            "model key",
            False,
            f"None of {', '.join(PROVIDER_KEY_VARIABLES)} is set.",
            "Export your provider's. A server of your own (--model-url) may need none.",
        )


def _extras() -> Iterator[Check]:
    for name, (purpose, modules) in EXTRAS.items():
        present = all(map(find_spec, modules))
        next_step = "" if present else f"In medalbench's checkout: pip install '.[{name}]'"
        yield Check("Extras", name, present, f"For {purpose}.", next_step)


def command(data_dir: DataDirOption = None, json: JsonOption = False) -> None:
    """Say what this machine has, and how to get the rest. It shows no secret, and asks no remote service."""
    checks = examine(DataDir.at(data_dir))
    if json:
        print(to_json(checks))
        return
    sections = [[topic, *map(_line, group)] for topic, group in groupby(checks, lambda check: check.topic)]
    print(printable("\n\n".join(map("\n".join, sections))))


def _line(check: Check) -> str:
    start = f"  {'ok' if check.ok else 'no':4}{check.name:20}"
    width = max(80, min(shutil.get_terminal_size((120, 0)).columns, 120)) - len(start)
    lines = [
        line
        for text in (check.detail, check.next_step)
        for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    ]
    return start + ("\n" + " " * len(start)).join(lines)
