"""A familiarity study as a table and as a plot."""

from collections.abc import Iterator
from pathlib import Path

from medalbench.audit.familiarity.study import Correlation, Study
from medalbench.core.errors import UsageError
from medalbench.core.files import open_atomically
from medalbench.core.text import counted

_PLOT_FORMATS = ("png", "svg", "pdf")


def study_lines(study: Study) -> Iterator[str]:
    rows = study.competitions
    has_run = any(row.performance is not None or row.left_out for row in rows)
    width = max(len("Competition"), *(len(row.competition_id) for row in rows))
    yield f"{'Competition':{width}}  Documents  Tokens  Familiarity" + ("  Performance" if has_run else "")
    for row in rows:
        tokens = sum(document.tokens for document in row.documents)
        performance = f"  none: {row.left_out}" if row.performance is None else f"{row.performance:13.3f}"
        line = f"{row.competition_id:{width}}{len(row.documents):11}{tokens:8}{row.familiarity:13.4f}"
        yield line + performance if has_run else line
    if study.correlation:
        yield f"\n{_describe(study.correlation)}."
    elif has_run:
        yield "\nNo correlation: it takes three competitions that differ in familiarity and in performance."
    if briefs := sum(row.description == "brief" for row in rows):
        yield (
            f"\nWith no official description, the generated brief was scored for {counted(briefs, 'competition')}."
            "\nThat text was never on a competition's page, so its figure says nothing about contamination."
        )


def plot_format(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in _PLOT_FORMATS:
        raise UsageError(
            f"The name {path} does not say which kind of picture to write.", "End it in .png, .svg or .pdf."
        )
    return suffix


def write_plot(study: Study, path: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    familiarity = [row.familiarity for row in study.competitions if row.performance is not None]
    performance = [row.performance for row in study.competitions if row.performance is not None]
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.scatter(familiarity, performance, color="#2563a8", alpha=0.8)
    if study.correlation:
        ends = [min(familiarity), max(familiarity)]
        axes.plot(ends, np.polyval(np.polyfit(familiarity, performance, 1), ends), color="#666666", linestyle="--")
        axes.set_title(_describe(study.correlation))
    axes.set_xlabel(f"Mean token probability under {study.model}", parse_math=False)
    axes.set_ylabel("Performance (0: sample submission, 1: gold)")
    axes.spines[["top", "right"]].set_visible(False)
    with open_atomically(path) as file:
        figure.savefig(file, format=plot_format(path), dpi=150)


def _describe(correlation: Correlation) -> str:
    return (
        f"Pearson's r = {correlation.r:.2f}, p = {correlation.p_value:.2g}, on {correlation.competitions} competitions"
    )
