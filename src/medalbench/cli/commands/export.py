import glob
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from medalbench.cli.run_options import RunArgument
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.extras import import_extra
from medalbench.core.progress import tell
from medalbench.core.text import counted, listed
from medalbench.exports import reference
from medalbench.exports.attempts import FILTERS, Export
from medalbench.store.reader import Run, load_run

# Each format's module in `medalbench.exports`, and the files by which an earlier export is known.
_TRAJECTORY_FORMATS = {
    "atif": ("atif", "*/seed-*/trajectory.json"),
    "inspect": ("inspect_log", "{run}.eval"),
    "chat": ("chat", "chat.jsonl"),
}
_FORMAT_HELP = "reference (submission lists and grading reports), atif (Harbor), inspect (.eval) or chat (for TRL)."
_ONLY_HELP = "Only some attempts' trajectories: valid, invalid, above-median, medal, silver (or better) or gold."


def command(
    run: RunArgument,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the files go.")],
    typed_format: Annotated[str, Option("--format", metavar="NAME", help=_FORMAT_HELP)] = "reference",
    only: Annotated[str | None, Option(metavar="KIND", help=_ONLY_HELP)] = None,
) -> None:
    """Write a run for other tools: its grades for the reference, or its trajectories for Harbor, Inspect or TRL."""
    name, kind = typed_format.strip().lower(), only and only.strip().lower().replace("_", "-")
    if name not in ("reference", *_TRAJECTORY_FORMATS):
        raise unknown_name("format", typed_format, ["reference", *_TRAJECTORY_FORMATS])
    if kind is not None and kind not in FILTERS:
        raise unknown_name("filter", kind, FILTERS)
    if kind and name == "reference":
        raise UsageError(
            "The reference's reports of chosen attempts would give false rates.",
            "Leave --only out, or add --format atif, inspect or chat.",
        )
    loaded = load_run(run)
    if unfinished := sum(not attempt.finished for attempt in loaded.attempts):
        tell(f"The run lacks a final result for {counted(unfinished, 'attempt')}.")
    if name == "reference":
        print(*reference.export(loaded, folder), sep="\n")
    else:
        _write_trajectories(loaded, folder, name, kind)


def _write_trajectories(run: Run, folder: Path, name: str, only: str | None) -> None:
    module, pattern = _TRAJECTORY_FORMATS[name]
    if any(folder.glob(pattern.format(run=glob.escape(run.path.resolve().name)))):
        raise UsageError(f"{folder} already holds an export.", "Choose another folder, or empty this one.")
    if name == "inspect":
        import_extra("inspect_ai", "inspect")
    export = Export(run, only)
    print(*import_module(f"medalbench.exports.{module}").write(export, folder), sep="\n")
    if only:
        tell(f"--only {only} chose {len(export.attempts):,} of {counted(len(run.attempts), 'attempt')}.")
    if export.without_calls:
        tell(f"note: No reply of a model is on record for {listed(export.without_calls)}.")
    for cause in export.damage:
        tell(f"error: {cause} Its conversations are left out.")
    if export.damage:
        raise Exit(1)
