"""Splitting a data set of driving scenes, which is a set of JSON tables linked by tokens."""

import json
from collections.abc import Iterable
from typing import Any

from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.core.text import excerpt

Records = list[dict[str, Any]]

_SHARED_TABLES = ("attribute", "category", "sensor", "visibility")
_FOLDERS = {"jpeg": "images", "bin": "lidar"}
_MAP = "map_raster_palo_alto.png"


def read_records(ctx: Context, table: str) -> Records:
    records: Records = json.loads((ctx.download / f"train_data/{table}.json").read_bytes())
    return records


def having(records: Records, field: str, tokens: Iterable[str]) -> Records:
    wanted = set(tokens)
    return [record for record in records if record[field] in wanted]


def values(records: Records, field: str = "token") -> list[str]:
    return [record[field] for record in records]


def publish_side(ctx: Context, side: str, logs: list[str], samples: Records, mapped_logs: list[str]) -> None:
    """Write the tables and sensor files of these logs. The annotations go with the training side alone."""
    data = having(read_records(ctx, "sample_data"), "sample_token", values(samples))
    poses = values(data, "ego_pose_token")
    tables = {
        "log": having(read_records(ctx, "log"), "token", logs),
        "scene": having(read_records(ctx, "scene"), "log_token", logs),
        "sample": samples,
        "sample_data": data,
        "calibrated_sensor": _look_up(ctx, "calibrated_sensor", dict.fromkeys(values(data, "calibrated_sensor_token"))),
        "ego_pose": _look_up(ctx, "ego_pose", dict.fromkeys(poses) if ctx.corrected else poses),
        "map": [record | {"log_tokens": mapped_logs} for record in read_records(ctx, "map")],
    }
    if side == "train":
        annotations = having(read_records(ctx, "sample_annotation"), "sample_token", values(samples))
        tables["sample_annotation"] = annotations
        tables["instance"] = having(read_records(ctx, "instance"), "token", values(annotations, "instance_token"))
    for table, records in tables.items():
        ctx.public.write_json(f"{side}_data/{table}.json", records)

    files = [*(f"data/{table}.json" for table in _SHARED_TABLES), f"maps/{_MAP}", *map(_file_of, data)]
    ctx.public.write_files({f"{side}_{file}": ctx.download / f"train_{file}" for file in files})


def _look_up(ctx: Context, table: str, tokens: Iterable[str]) -> Records:
    by_token = {record["token"]: record for record in read_records(ctx, table)}
    try:
        return [by_token[token] for token in tokens]
    except KeyError as error:
        raise DamagedDownloadError(f"train_data/{table}.json lacks the token {excerpt(error.args[0])}.") from error


def _file_of(datum: dict[str, Any]) -> str:
    if datum["fileformat"] not in _FOLDERS:
        raise DamagedDownloadError(f"sample_data.json names an unknown file format, {excerpt(datum['fileformat'])}.")
    return f"{_FOLDERS[datum['fileformat']]}/{datum['filename'].rpartition('/')[2]}"
