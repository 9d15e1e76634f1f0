"""`report --paper`: LaTeX tables, PDF figures, the attempts as CSV, and a paragraph that states the method."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.text import counted, printable
from medalbench.results import tables, wording
from medalbench.results.plots import FIGURES, pdf_figures
from medalbench.results.report import PAPER_SUITES, Report
from medalbench.results.setup import conditions
from medalbench.results.spreadsheet import to_csv
from medalbench.results.statistics import Rate
from medalbench.results.tables import Table

_HEADER = "% Written by medalbench report --paper. Tables need the packages booktabs and graphicx.\n"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After `\\`, LaTeX would read a bracket or a star as an argument.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "–": "--",
}
# Notes that tell the author what to do, or that the paragraph says in its own words.
_NOT_IN_METHOD = {"not pooled", "repeated", "refused hosts", "repairs", "error", "not audited", "known leak"}
_MOST_NARROW_COLUMNS = 5
_OURS = ("results", "suites", "pairs", "differences", "method")


def write_for_paper(report: Report, folder: Path) -> list[Path]:
    """Write the files of the report and those beside it. What an earlier call wrote is replaced, and nothing else."""
    reports = [report, *report.beside]
    texts = {f"{name}.tex": _HEADER + latex_table(table, name) for name, table in _tables(reports)}
    texts["method.tex"] = _HEADER + "\n".join(
        textwrap.fill(escaped(one), 100, break_long_words=False, break_on_hyphens=False) + "\n"
        for one in methods(reports)
    )
    texts["attempts.csv"] = to_csv(reports)
    ours = [*(f"{name}.tex" for name in _OURS), *(f"{name}.pdf" for name in FIGURES), "attempts.csv"]
    _refuse_others_files(folder, ours)
    files = {name: text.encode() for name, text in texts.items()} | dict(pdf_figures(reports))
    for name in ours:
        if name in files:
            write_atomically(folder / name, files[name])
        else:
            # An earlier report's figure must not pass for this one's.
            (folder / name).unlink(missing_ok=True)
    return [folder / name for name in files]


def _refuse_others_files(folder: Path, names: Sequence[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Give --paper a folder, such as paper/results.")
    present = [folder / name for name in names if (folder / name).exists()]
    marked = [path for path in present if path.suffix == ".tex" and path.read_bytes().startswith(_HEADER.encode())]
    if others := [path for path in present if path not in marked and (path.suffix == ".tex" or not marked)]:
        raise UsageError(f"{others[0]} is there, and medalbench did not write it.", "Give --paper a folder of its own.")


def escaped(text: str) -> str:
    return " ".join(printable(text).split()).translate(str.maketrans(_LATEX))


def latex_table(table: Table, name: str) -> str:
    """A wide table spans both columns of a page, and has a line for each word of its header."""
    is_wide = len(table.header) > _MOST_NARROW_COLUMNS
    header = list(map(escaped, table.header))
    if is_wide:
        header = [r"\shortstack[r]{" + cell.replace(" ", r"\\") + "}" if " " in cell else cell for cell in header]
    rows = [[re.sub(r"^-(?=\d)", "$-$", escaped(cell)) for cell in row] for row in table.rows]
    environment = "table*" if is_wide else "table"
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\caption{{{escaped(f'{table.title}. {table.caption}')}}}",
        rf"\label{{tab:{name}}}",
        r"\smallskip\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _name(report: Report) -> str:
    caveats = ", ".join(wording.caveats(report))
    return f"{wording.title(report)} [{caveats}]" if caveats else wording.title(report)


def _short(rate: Rate | None) -> str:
    """With one decimal, so that all columns fit on a page."""
    if rate is None:
        return wording.NOTHING
    return f"{rate.mean:.1f}" if rate.sem is None else f"{rate.mean:.1f}±{rate.sem:.1f}"


def _tables(reports: Sequence[Report]) -> Iterator[tuple[str, Table]]:
    caption = "Mean ± standard error over seeds."
    ranked = " Percentiles are among other runs' solutions." if reports[0].against else ""
    columns = {**wording.COLUMNS, "percentile": "Percentile"}
    rows = [
        [
            _name(one),
            wording.covered(one),
            str(one.seeds),
            *(_short(getattr(one.suites["all"], key)) for key in columns),
        ]
        for one in reports
    ]
    table = Table("Results (%)", ["Agent", "On", "Seeds", *columns.values()], rows, caption + ranked, text_columns=2)
    if len({(row[1], row[2]) for row in rows}) == 1:
        title = f"Results on {rows[0][1]} with {counted(reports[0].seeds, 'seed')} (%)"
        table = replace(table.without("On").without("Seeds"), title=title, text_columns=1)
    yield "results", table if any(one.suites["all"].percentile for one in reports) else table.without("Percentile")
    if suites := [key for key in PAPER_SUITES if any(key in one.suites for one in reports)]:
        rows = [
            [
                _name(one),
                *(wording.plus_minus(one.suites[key].any_medal if key in one.suites else None) for key in suites),
            ]
            for one in reports
        ]
        yield (
            "suites",
            Table("Any medal by complexity (%)", ["Agent", *map(PAPER_SUITES.__getitem__, suites)], rows, caption),
        )
    if pairs := tables.pair_tests(reports[0]):
        yield "pairs", replace(pairs, caption=tables.CORRECTION)
    if differences := tables.what_differs(reports):
        yield "differences", differences


def methods(reports: Sequence[Report]) -> list[str]:
    """A paragraph for each report, and one on the statistics. They state only what is on record."""
    first = reports[0]
    among = "the valid solutions of other runs" if first.against else "the leaderboard's scores"
    statistics = [
        "Rates are means over seeds, with the standard error over seeds.",
        "An attempt without a valid submission wins no medal.",
        "Intervals are 95% percentile bootstraps over competitions.",
    ]
    if any(report.suites["all"].percentile for report in reports):
        statistics.append(
            f"The percentile is the share of {among} that an attempt beats, with ties counting half, "
            "and is 0 for an attempt that is invalid or disqualified."
        )
    if first.pairs:
        statistics.append(
            "Differences are tested with a two-sided permutation test, paired by competition, "
            "with Holm's correction for all pairs and both measures."
        )
    return [*(" ".join(_method(report)) for report in reports), " ".join(statistics)]


def _method(report: Report) -> Iterator[str]:
    setup, whole = report.setup, report.suites["all"]
    size = counted(whole.competitions, "competition")
    if all(row.medal_source == "kaggle" and row.complexity for row in report.competitions):
        size += " of MLE-bench"
    if whole.label == PAPER_SUITES["split75"]:
        size = f"all {size}"
    elif not whole.label[0].isdigit():
        size = f"the {size} in the suite {whole.label.removesuffix(' suite')}"
    models = f" with {', '.join(setup.models)}" if setup.models else ""
    tool = f"medalbench {setup.versions['medalbench']}, " if "medalbench" in setup.versions else ""
    seeds = counted(report.seeds, "seed")
    yield f"We evaluated {wording.title(report)}{models} on {size}, with {seeds} ({tool}edition {setup.edition})."
    if setup.agent:
        stated = conditions(setup)
        budget = f", and {stated['Budget']}" if "Budget" in stated else ""
        yield f"The limits were {stated['Runtime']}{budget}, with {stated['Resources']}."
        yield f"The machine had {stated['Machine']}."
        network = {"none": "no network access", "open": "internet access"}.get(
            str(setup.network), f"access to {setup.network}"
        )
        yield f"The agent had {network}, and got the {setup.description} descriptions."
        if setup.departures:
            yield f"The set-up departs from that of the MLE-bench paper as follows. {'; '.join(setup.departures)}."
        yield from (f"{declaration.rstrip('.')}." for declaration in setup.declarations)
    interval = f" (95% interval {wording.span(whole.interval)})" if whole.interval else ""
    percentile = f", and its mean percentile was {wording.plus_minus(whole.percentile)}" if whole.percentile else ""
    yield f"It won a medal in {wording.plus_minus(whole.any_medal)}% of attempts{interval}{percentile}."
    if whole.without_leaks:
        rate = wording.plus_minus(whole.without_leaks)
        yield f"Without the medals in competitions with a known leak, the rate is {rate}%."
    if whole.without_repairs:
        rate = wording.plus_minus(whole.without_repairs.any_medal)
        yield f"With files whose form was repaired counted as invalid, as in the reference, it is {rate}%."
    if errors := sum(attempt.our_fault for attempt in report.attempts):
        yield f"An error of the harness or the grader hit {counted(errors, 'attempt')}."
    if unaudited := sum(not attempt.audit for attempt in report.attempts):
        yield f"No audit for rule breaking or plagiarism was made of {counted(unaudited, 'attempt')}."
    yield from (note.text for note in report.notes if note.kind not in _NOT_IN_METHOD)
