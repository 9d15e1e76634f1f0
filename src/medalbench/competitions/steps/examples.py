"""Steps for a table of labels whose examples are files."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from string import Formatter

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import Table

_MOST_DRAWS = 100


def paths_of(table: Table, pattern: str, side: str = "train") -> list[str]:
    """A path for each row. The pattern's fields are columns and `side`, as in `{side}/{id[0]}/{id}.png`."""
    fields = {field.partition("[")[0] for _, field, _, _ in Formatter().parse(pattern) if field}
    columns = sorted(fields - {"side"})
    rows = zip(*(table[column].tolist() for column in columns), strict=True)
    return [pattern.format(side=side, **dict(zip(columns, row, strict=True))) for row in rows]


def copy_examples(ctx: Context, train: Table, test: Table, pattern: str, *, test_pattern: str | None = None) -> None:
    """Copy each row's file from the download's train side to its own. A pattern that ends in `/` names a folder."""
    if not ctx.public.kept:
        return
    for side, rows, target in (("train", train, pattern), ("test", test, test_pattern or pattern)):
        pairs = zip(paths_of(rows, target, side), paths_of(rows, pattern), strict=True)
        copies = {new.rstrip("/"): ctx.download / old for new, old in pairs}
        if pattern.endswith("/"):
            ctx.public.copy_folders(copies)
        else:
            ctx.public.write_files(copies)


def content_groups(files: Sequence[RawPath]) -> list[str]:
    """A name for each file, shared by those with the same bytes. An empty file shows nothing, and stands alone."""
    sizes = Counter(file.size for file in files)
    return [
        hashlib.sha256(file.read_bytes()).hexdigest() if file.size and sizes[file.size] > 1 else file.path
        for file in files
    ]


def with_both_classes(
    ctx: Context, draw: Callable[[int], tuple[Table, Table]], labels: Sequence[str]
) -> tuple[Table, Table]:
    """The first seed's split whose test part has an ROC curve for every label. The reference's is never redrawn."""
    if ctx.corrected or ctx.entropy:
        for train, test in map(draw, range(_MOST_DRAWS)):
            if (test[list(labels)].nunique() > 1).all():
                return train, test
    return draw(0)
