from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from medalbench.cli import options

EACH_OPTION_ONCE = True


def command(
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="The competition's name, such as churn.")],
    table: Annotated[Path, Option("--from", help="CSV, xlsx or Parquet; or a folder with a folder for each class.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    out: Annotated[Path, Option(help="A new folder for the competition.")],
    metric: Annotated[
        str | None, Option(help="Such as accuracy, auc-roc, log-loss or rmse. [default: inferred]")
    ] = None,
    positive: Annotated[str | None, Option(metavar="CLASS", help="The class whose probability is asked for.")] = None,
    key: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names a row. [default: inferred]")
    ] = None,
    files: Annotated[Path | None, Option(help="The folder of the images or audio that a column names.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep a column from agents; repeatable.")] = None,
    drop_unlabelled: Annotated[bool, Option("--drop-unlabelled", help="Leave out rows with a blank target.")] = False,
    split: Annotated[
        list[str] | None, Option(help="random, stratified, group:COLUMN or time:COLUMN; the last two combine.")
    ] = None,
    test_share: Annotated[float, Option(help="The share of the rows to hold out.")] = 0.2,
    leaderboard: Annotated[Path | None, Option(help="A table of scores to take medals from.")] = None,
    thresholds: Annotated[str | None, Option(help="Medals as gold=G,silver=S,bronze=B,median=M.")] = None,
    description: Annotated[str, Option(help="What to tell agents about the data.")] = "",
    text: Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep a column as written; repeatable.")] = None,
    decimal: Annotated[str | None, Option(metavar="point|comma", help="What marks decimals, if unclear.")] = None,
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order in dates, if unclear.")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet, if unclear.")] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252, for text that is not UTF-8.")] = None,
    accept_leaks: Annotated[bool, Option("--accept-leaks", help="Go on despite a leak; marks every medal.")] = False,
    data_dir: options.DataDirOption = None,
) -> None:
    """Make a competition from your own table, prepare it, and scan it for leaks.

    Without --leaderboard or --thresholds, medals come from a ladder of standard models.
    """
    from medalbench.authoring.inference import NewOptions
    from medalbench.cli.authoring import make_competition

    wanted = NewOptions(
        id=competition_id,
        table=table.expanduser(),
        target=target,
        files=files,
        key=key,
        drop=drop or (),
        drop_unlabelled=drop_unlabelled,
        metric=metric,
        positive=positive,
        split=split or (),
        test_share=test_share,
        leaderboard=leaderboard,
        thresholds=thresholds,
        description=description,
        text=text or (),
        decimal=decimal,
        dates=dates,
        sheet=sheet,
        encoding=encoding,
        accept_leaks=accept_leaks,
    )
    make_competition(wanted, out.expanduser(), data_dir)
