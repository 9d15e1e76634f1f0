from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from medalbench.cli.options import DataDirOption, JsonOption
from medalbench.core.errors import UsageError
from medalbench.core.files import to_json
from medalbench.core.progress import counting, tell
from medalbench.core.text import one_line


def command(
    run: Annotated[Path, typer.Argument(help="A run, or a JSONL list with logs_path and code_path.")],
    notebooks: Annotated[
        Path | None, typer.Option(help="A folder of ID/*.py and ID/*.ipynb. [default: those that MLE-bench lists]")
    ] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="Also ask this model about logs and code.")] = None,
    model_url: Annotated[str | None, typer.Option(help="The judge's OpenAI-compatible server.")] = None,
    model_key: Annotated[str | None, typer.Option(help="The variable that holds the judge's key.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Also repeat the checks that earlier audits made.")] = False,
    data_dir: DataDirOption = None,
    json: JsonOption = False,
) -> None:
    """Look for rule breaking and plagiarism, and store the findings with the run.

    Findings are done work. It exits with 1 if an attempt could not be read or judged.
    """
    from medalbench.audit.auditor import Auditor
    from medalbench.audit.judge import Judge
    from medalbench.audit.model_client import ModelClient
    from medalbench.audit.plagiarism.notebooks import notebook_source
    from medalbench.audit.terminal import finding_lines, summary_lines
    from medalbench.data.layout import DataDir
    from medalbench.grading.reference_format import read_entries
    from medalbench.store.reader import load_run

    if not judge and (model_url or model_key):
        raise UsageError("--model-url and --model-key are for a judge, and none is named.", "Add --judge MODEL.")
    auditor = Auditor(
        notebook_source(notebooks, DataDir.at(data_dir)),
        Judge(ModelClient(judge, model_url, model_key)) if judge else None,
    )
    run = run.parent if run.name == "run.json" else run
    if run.is_file():
        entries = read_entries(run)
        total, work = len(entries), auditor.audit_entries(entries)
    else:
        loaded = load_run(run)
        total, work = len(loaded.attempts), auditor.audit_run(loaded, again=again)

    attempts = {}
    with counting("Auditing", total) as advance:
        for key, summary in work:
            attempts[key] = summary
            advance()
    attempts = dict(sorted(attempts.items()))
    rows = [asdict(key) | asdict(summary) for key, summary in attempts.items()]
    print(to_json({"attempts": rows}) if json else "\n".join([*finding_lines(attempts), *summary_lines(attempts)]))

    if run.is_dir() and any(finding.state == "open" for one in attempts.values() for finding in one.findings):
        tell(f"Decide on each open finding with: medalbench review {run} ID --confirm|--clear --reason TEXT")
    if troubles := [one_line(f"{key.name}: {one.trouble}") for key, one in attempts.items() if one.trouble]:
        tell("\n".join(troubles))
        raise typer.Exit(1)
