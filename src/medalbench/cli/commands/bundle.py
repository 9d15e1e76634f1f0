from pathlib import Path
from typing import Annotated

import typer

from medalbench.core.files import file_digest
from medalbench.core.progress import tell
from medalbench.core.quantities import format_size
from medalbench.core.text import counted, one_line


def command(
    run: Annotated[Path, typer.Argument(help="The run to pack.")],
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
) -> None:
    """Pack a run's set-up, submissions, code, logs, events and audits.

    Exact copies of answer files are withheld, and the keys that can be recognised are overwritten.
    """
    from medalbench.exports.bundles.packing import pack
    from medalbench.exports.bundles.verification import describe_claims
    from medalbench.store.reader import load_run

    loaded = load_run(run)
    manifest = pack(loaded, file)
    print(
        one_line(f"Wrote {file}: a zip of {counted(len(manifest.files), 'file')}, {format_size(file.stat().st_size)}.")
    )
    print(f"Bundle   sha256:{file_digest(file)}", *describe_claims(manifest.claims), sep="\n")
    for name, reason in manifest.altered.items():
        tell(one_line(f"Altered in the bundle: {name}: {reason}."))
    if unfinished := [attempt.name for attempt in loaded.attempts if not attempt.finished]:
        tell(
            f"No final result for {counted(len(unfinished), 'attempt')}, such as {unfinished[0]}. `verify` cannot tell "
            f"that from a removed seed, and will fail. Finish the run with: medalbench resume {run}"
        )
