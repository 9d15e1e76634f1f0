"""Images that come a second time in TFRecord files named like `train03-2071.tfrec`."""

from collections.abc import Iterable

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tfrecords import Record, read_records


def image_names(shards: Iterable[RawPath]) -> set[str]:
    return {record.text("image_name") for shard in shards for record in read_records(shard)}


def renumbered(shards: Iterable[RawPath], prefix: str) -> dict[str, RawPath]:
    """New names that count from 00. Each keeps the count of records that its old name claims."""
    return {f"{prefix}{number:02}-{shard.name.rpartition('-')[2]}": shard for number, shard in enumerate(shards)}


def unlabelled(record: Record) -> Record:
    return record.with_only({"image", "image_name"})


def write_records(ctx: Context, name: str, records: Iterable[Record]) -> None:
    with ctx.public.open(name) as file:
        file.writelines(record.framed for record in records)
