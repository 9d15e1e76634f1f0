from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.errors import UsageError
from medalbench.core.files import to_json
from medalbench.core.progress import tell


def command(
    model: Annotated[
        str, typer.Option(help="A transformers model or folder; with --model-url, the server's name for it.")
    ],
    selection: Selection,
    model_url: Annotated[str | None, typer.Option(help="A server that returns a prompt's log-probabilities.")] = None,
    model_key: Annotated[str | None, typer.Option(help="The variable that holds the server's key.")] = None,
    posts: Annotated[Path | None, typer.Option(help="Discussion posts, as DIR/ID/*.txt or *.md.")] = None,
    run: Annotated[Path | None, typer.Option(help="A run or grading reports, to correlate with.")] = None,
    plot: Annotated[Path | None, typer.Option(help="With --run: a .png, .svg or .pdf to write.")] = None,
    data_dir: options.DataDirOption = None,
    edition: options.EditionOption = options.DEFAULT_EDITION,
    competitions_dir: options.CompetitionsDirOption = None,
    json: options.JsonOption = False,
) -> None:
    """Measure a model's mean token probability over each competition's description and posts.

    With --run, the edition is the run's, and so are the competitions unless some are selected.
    """
    from medalbench.audit.familiarity.study import (
        Study,
        correlate,
        documents_of,
        measure,
        plot_format,
        study_lines,
        with_performance,
        write_plot,
    )
    from medalbench.data.layout import DataDir
    from medalbench.results.loading import load_evaluation

    if plot and plot_format(plot) and not run:
        raise UsageError("The plot shows performance against familiarity, and no run is named.", "Add --run RUN.")
    catalog, data = Catalog(competitions_dir), DataDir.at(data_dir)
    evaluation = load_evaluation(run, catalog) if run else None
    chosen = evaluation.competitions if evaluation and not selection else catalog.select(selection)
    chosen_edition = options.parse_edition(evaluation.setup.edition if evaluation else edition)
    competitions = [catalog.get(competition_id, chosen_edition) for competition_id in chosen]
    documents = [documents_of(competition, data, posts) for competition in competitions]

    probabilities = _scorer(model, model_url, model_key)
    rows = []
    for number, (competition, texts) in enumerate(zip(competitions, documents, strict=True), 1):
        tell(f"Scoring {competition.id} ({number} of {len(competitions)})")
        row = measure(competition.id, texts, probabilities)
        rows.append(with_performance(row, competition, data, evaluation) if evaluation else row)
    study = Study(model, rows, correlate(rows))
    print(to_json(study) if json else "\n".join(study_lines(study)))
    if plot:
        write_plot(study, plot)
        tell(f"Plot: {plot}")


def _scorer(model: str, url: str | None, key_variable: str | None) -> Callable[[str], list[float]]:
    from medalbench.audit.familiarity.models import LocalModel, ServedModel
    from medalbench.audit.model_client import ModelClient

    if url:
        return ServedModel(ModelClient(model, url, key_variable)).probabilities
    if key_variable:
        raise UsageError("--model-key is for a server, and none is named.", "Add --model-url URL.")
    return LocalModel(model).probabilities
