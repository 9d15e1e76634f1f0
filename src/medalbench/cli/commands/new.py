from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from medalbench.cli import options

EACH_OPTION_ONCE = True


def command(
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="The competition's name, such as churn.")],
    out: Annotated[Path, Option(help="A new folder for the competition.")],
    table: Annotated[
        Path | None,
        Option("--from", help="CSV, JSON Lines, xlsx or Parquet; or a folder with a folder for each class."),
    ] = None,
    target: Annotated[list[str] | None, Option(metavar="COLUMN", help="The column to predict; repeatable.")] = None,
    kaggle: Annotated[str | None, Option(metavar="SLUG", help="Import this closed Kaggle competition.")] = None,
    source: Annotated[Path | None, Option(help="With --kaggle: a folder that holds SLUG.zip.")] = None,
    metric: Annotated[
        str | None, Option(help="Such as accuracy, auc-roc, log-loss or rmse. [default: inferred]")
    ] = None,
    positive: Annotated[str | None, Option(metavar="CLASS", help="The class whose probability is asked for.")] = None,
    key: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names a row. [default: inferred]")
    ] = None,
    files: Annotated[Path | None, Option(help="The folder of the images or audio that a column names.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep a column from agents; repeatable.")] = None,
    train_only: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Keep a column out of the test rows; repeatable.")
    ] = None,
    drop_unlabelled: Annotated[bool, Option("--drop-unlabelled", help="Leave out rows with a blank target.")] = False,
    split: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="random, stratified, group:COLUMN or time:COLUMN; the last two combine."),
    ] = None,
    test_share: Annotated[float, Option(help="The share of the rows to hold out.")] = 0.2,
    leaderboard: Annotated[Path | None, Option(help="A table of scores to take medals from.")] = None,
    thresholds: Annotated[str | None, Option(help="Medals as gold=G,silver=S,bronze=B,median=M.")] = None,
    ladder_time: Annotated[str | None, Option(help="About how long the ladder trains. [default: 2m]")] = None,
    ended: Annotated[str | None, Option(metavar="DATE", help="When it closed, for `report --after`.")] = None,
    description: Annotated[str, Option(help="What to tell agents about the data.")] = "",
    text: Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep a column as written; repeatable.")] = None,
    decimal: Annotated[str | None, Option(metavar="point|comma", help="What marks decimals, if unclear.")] = None,
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order in dates, if unclear.")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet, if unclear.")] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252, for text that is not UTF-8.")] = None,
    accept_leaks: Annotated[bool, Option("--accept-leaks", help="Go on despite a leak; marks every medal.")] = False,
    data_dir: options.DataDirOption = None,
) -> None:
    """Make a competition from your own table or from Kaggle, prepare it, and scan it for leaks.

    Without a leaderboard or --thresholds, medals come from a ladder of tuned models.
    """
    from medalbench.authoring.inference import NewOptions
    from medalbench.cli.authoring import make_competition

    wanted = NewOptions(
        id=competition_id,
        table=table,
        target=target or (),
        kaggle=kaggle,
        source=source,
        train_only=train_only or (),
        ladder_time=ladder_time,
        ended=ended,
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
    make_competition(wanted, out, data_dir)
