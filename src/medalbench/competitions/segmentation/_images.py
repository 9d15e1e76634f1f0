"""What the segmentation competitions share."""

import polars as pl


def whole(column: str) -> pl.Expr:
    """A size in the answers, which may be written like `266.0`."""
    return pl.col(column).cast(pl.Float64).cast(pl.Int64)


def sized_by(width: str, height: str) -> dict[str, pl.Expr]:
    """The context that a column of runs needs."""
    return {"pixels": whole(width) * whole(height)}
