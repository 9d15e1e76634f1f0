"""Synthetic downloads with the real ones' numbers of members and of rows, and rows about as long.

Images are a few bytes each, and a table repeats a block of rows where its recipe does not look at the keys.
"""

import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.full_size.kaggle_zip import KaggleZip

IMAGE = b"an image"
BLOCK_ROWS = 10_000


def blocks(rows: Iterable[str], encoding: str = "utf-8") -> Iterator[bytes]:
    rows = iter(rows)
    while block := "".join(islice(rows, BLOCK_ROWS)):
        yield block.encode(encoding)


def repeated(header: str, row: Callable[[int], str], count: float) -> Iterator[bytes]:
    block = "".join(map(row, range(BLOCK_ROWS))).encode()
    return chain([f"{header}\n".encode()], repeat(block, max(1, round(count / BLOCK_ROWS))))


def add_zipped(download: KaggleZip, path: Path, name: str, content: Iterable[bytes]) -> None:
    with KaggleZip(path) as inner:
        inner.add(name, content)
    download.add_file(path)


def bms(download: KaggleZip, scale: float, scratch: Path) -> None:
    train, test = round(2_424_186 * scale), round(1_616_107 * scale)
    ids = [f"{number:012x}" for number in np.random.default_rng(0).integers(2**48, size=train + test).tolist()]
    for side, part in (("train", ids[:train]), ("test", ids[train:])):
        download.add_alike((f"{side}/{id_[0]}/{id_[1]}/{id_[2]}/{id_}.png" for id_ in part), IMAGE)
    inchi = '"InChI=1S/C13H20OS/c{}' + "-9(2)8-15" * 8 + '/h5-7,9,11H,8H2"\n'
    rows = (f"{id_},{inchi.format(id_)}" for id_ in ids[:train])
    download.add("train_labels.csv", blocks(chain(["image_id,InChI\n"], rows)))
    download.add("extra_approved_InChIs.csv", repeated("InChI", inchi.format, 9_998_711 * scale))


def herbarium(year: int, train: int, test: int, species: int, download: KaggleZip, scale: float, scratch: Path) -> None:
    count, root = round(train * scale), "nybg2020/" if year == 2020 else ""
    categories = (np.random.default_rng(0).random(count) ** 2 * species * scale).astype(int).tolist()
    names = [f"{category // 100:03}/{category % 100:02}/{number}.jpg" for number, category in enumerate(categories)]
    if year == 2022:
        metadata, folder = "train_metadata.json", "train_images"
        image = '{{"image_id": "{0:010}", "file_name": "{1}", "license": 0}}'
        annotation = '{{"image_id": "{0:010}", "category_id": {1}, "genus_id": 999, "institution_id": 7}}'
    else:
        metadata, folder = f"{root}train/metadata.json", f"{root}train/images"
        image = '{{"id": {0}, "file_name": "images/{1}", "width": 680, "height": 1000, "license": 0}}'
        annotation = '{{"id": {0}, "image_id": {0}, "category_id": {1}, "institution_id": 0}}'

    def entries(pattern: str, values: list) -> Iterator[str]:
        indented = pattern.replace(", ", ",\n" + " " * 12)
        return (("," if number else "") + indented.format(number, value) for number, value in enumerate(values))

    start = '{"info": {"contributor": "Ø"}, "licenses": [], "categories": [], "annotations": ['
    text = chain([start], entries(annotation, categories), ['], "images": ['], entries(image, names), ["]}"])
    download.add(metadata, blocks(text, "latin-1" if year == 2020 else "utf-8"))
    download.add_alike((f"{folder}/{name}" for name in names), IMAGE)
    download.add_alike((f"{root}test/images/{n // 1000:03}/{n}.jpg" for n in range(round(test * scale))), IMAGE)


def taxi(download: KaggleZip, scale: float, scratch: Path) -> None:
    def ride(number: int) -> str:
        places = ",".join(f"{middle + random.random() / 10:.6f}" for middle in (-74, 40.7, -74, 40.7))
        return f"2012-03-15 17:26:00.{number:08},{random.uniform(3, 40):.1f},2012-03-15 17:26:00 UTC,{places},1\n"

    places = "pickup_longitude,pickup_latitude,dropoff_longitude,dropoff_latitude"
    header = f"key,fare_amount,pickup_datetime,{places},passenger_count"
    download.add("train.csv", repeated(header, ride, 55_423_856 * scale))
    download.add("GCP-Coupons-Instructions.rtf", [b"{}"])


def facebook(download: KaggleZip, scale: float, scratch: Path) -> None:
    def question(number: int) -> str:
        body = f'<p>Why does ""{number}"" fail, and what else can I try here?</p>\n' * random.randrange(2, 35)
        return f'"{number}","How do I do thing {number} in this language?","{body}","python list sorting"\n'

    rows = repeated("Id,Title,Body,Tags", question, 6_034_195 * scale)
    add_zipped(download, scratch / "Train.zip", "Train.csv", rows)


def h_and_m(download: KaggleZip, scale: float, scratch: Path) -> None:
    customers = [random.randbytes(32).hex() for _ in range(round(1_371_980 * scale))]

    def purchase(day: str, number: int) -> str:
        return f"{day},{random.choice(customers)},0{663713001 + number},{random.random() / 20},2\n"

    header = "t_dat,customer_id,article_id,price,sales_channel_id"
    earlier = repeated(header, partial(purchase, "2020-01-01"), 31_520_000 * scale)
    last_week = blocks(purchase("2020-09-22", number) for number in range(round(268_000 * scale)))
    download.add("transactions_train.csv", chain(earlier, last_week))
    for name in ("customers.csv", "sample_submission.csv"):
        download.add(name, blocks(f"{customer}\n" for customer in ["customer_id", *customers]))
    download.add("articles.csv", [b"article_id\n"])
    download.add_alike((f"images/{n % 86:03}/{n:010}.jpg" for n in range(round(105_100 * scale))), IMAGE)


def forest(download: KaggleZip, scale: float, scratch: Path) -> None:
    def patch(number: int) -> str:
        terrain = [random.randrange(2000) for _ in range(10)]
        return ",".join(map(str, [number, *terrain, *random.choices([0, 1], [20, 1], k=44), 2])) + "\n"

    header = ",".join(["Id", *(f"Feature{number}" for number in range(54)), "Cover_Type"])
    download.add("train.csv", repeated(header, patch, 4_000_000 * scale))


def normalization(download: KaggleZip, scale: float, scratch: Path) -> None:
    words = ["".join(random.choices("абвгдежзиклмнопрст", k=random.randrange(1, 11))) for _ in range(800_000)]
    picks = (np.random.default_rng(0).random(round(10_574_516 * scale)) ** 6 * len(words)).astype(int).tolist()
    rows = (f'{n // 14},{n % 14},"PLAIN","{words[pick]}","{words[pick]}"\n' for n, pick in enumerate(picks))
    content = blocks(chain(["sentence_id,token_id,class,before,after\n"], rows))
    add_zipped(download, scratch / "ru_train.csv.zip", "ru_train.csv", content)


def icecube(download: KaggleZip, scale: float, scratch: Path) -> None:
    batches, events = max(2, round(660 * scale)), np.arange(200_000)
    angles = np.random.default_rng(0).random((2, len(events)))
    pulses = {"event_id": events, "first_pulse_index": events * 160, "last_pulse_index": events * 160 + 159}
    batch = pl.LazyFrame({**pulses, "azimuth": angles[0], "zenith": angles[1]})
    table = pl.concat(batch.select(pl.lit(number, pl.Int64).alias("batch_id"), pl.all()) for number in range(batches))
    table.sink_parquet(scratch / "train_meta.parquet", compression="snappy")
    download.add_file(scratch / "train_meta.parquet")
    download.add("sensor_geometry.csv", [b"sensor_id,x,y,z\n"])
    download.add_alike((f"train/batch_{number}.parquet" for number in range(batches)), IMAGE)


BUILDERS = {
    "bms-molecular-translation": bms,
    "herbarium-2021-fgvc8": partial(herbarium, 2021, 2_257_759, 243_020, 64_500),
    "herbarium-2020-fgvc7": partial(herbarium, 2020, 1_030_747, 138_292, 32_094),
    "herbarium-2022-fgvc9": partial(herbarium, 2022, 839_772, 210_407, 15_501),
    "icecube-neutrinos-in-deep-ice": icecube,
    "new-york-city-taxi-fare-prediction": taxi,
    "h-and-m-personalized-fashion-recommendations": h_and_m,
    "text-normalization-challenge-russian-language": normalization,
    "facebook-recruiting-iii-keyword-extraction": facebook,
    "tabular-playground-series-dec-2021": forest,
}


def build(competition_id: str, scale: float, folder: Path) -> None:
    random.seed(0)
    with KaggleZip(folder / f"{competition_id}.zip") as download:
        BUILDERS[competition_id](download, scale, folder)
