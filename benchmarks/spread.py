"""How much a score moves with the edition and the split, on real downloads: how much of a medal is luck.

python -m benchmarks.spread DOWNLOADS [--keys 4] [--baseline ID ...]
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import medalbench
from medalbench.catalog import Catalog
from medalbench.core.records import Edition

Variant = tuple[Edition, str | None]


def measure(downloads: Path, variant: Variant, with_baseline: list[str]) -> dict[tuple[str, str], medalbench.Grade]:
    """The grade of each sample submission, and of one attempt of `baseline` where that is asked for."""
    edition, key = variant
    ids = sorted(path.stem for path in downloads.glob("*.zip"))
    grades = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        folders = medalbench.prepare(ids, source=downloads, offline=True, edition=edition, split_key=key, data_dir=data)
        for name, public in folders.items():
            sample = public / str(Catalog().get(name, edition).sample)
            grades[name, "sample"] = medalbench.grade(sample, name, edition=edition, data_dir=data)
        if with_baseline:
            out = Path(scratch, "run")
            run = medalbench.run(
                with_baseline, agent="baseline", time_limit="15m", edition=edition, data_dir=data, out=out
            )
            grades |= {(attempt.competition_id, "baseline"): attempt.grade for attempt in run.attempts if attempt.grade}
    return grades


def shown(grade: medalbench.Grade) -> str:
    medals = {" G": grade.gold_medal, " S": grade.silver_medal, " B": grade.bronze_medal}
    return grade.status if grade.score is None else f"{grade.score:.4g}{''.join(m for m, won in medals.items() if won)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("downloads", type=Path, help="a folder of ID.zip files")
    parser.add_argument("--keys", type=int, default=4, help="private splits of the corrected edition")
    parser.add_argument("--baseline", nargs="*", default=[], metavar="ID", help="also run the baseline agent on these")
    arguments = parser.parse_args()

    keys = [f"key {number}" for number in range(1, arguments.keys + 1)]
    variants: list[Variant] = [("v1", None), ("corrected", None), *(("corrected", key) for key in keys)]
    rows = defaultdict(list)
    for variant in variants:
        for row, grade in measure(arguments.downloads, variant, arguments.baseline).items():
            rows[row].append(shown(grade))
    print(f"| competition | submission | v1 | corrected | {' | '.join(keys)} |")
    print("|" + " --- |" * (2 + len(variants)))
    for row in sorted(rows, key=lambda row: row[::-1]):
        print(f"| {' | '.join([*row, *rows[row]])} |")


if __name__ == "__main__":
    main()
