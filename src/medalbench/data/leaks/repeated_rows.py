"""Test rows that a public table also holds with their labels."""

import math

import numpy as np
import polars as pl

from medalbench.data.leaks import chance
from medalbench.data.leaks.findings import CERTAIN, Ledger
from medalbench.data.leaks.linking import Link, covers_test
from medalbench.data.leaks.rows import Labelled, Rows
from medalbench.data.leaks.values import codes_of, find, spelled, take
from medalbench.metrics.arrays import Floats, Integers, Mask

_SAME_LABEL = 0.8
# How much rarer than one in all pairs of rows a row must be, as a logarithm. It allows for related columns.
_MARGIN = 12
_COLUMNS = 100


def find_repeated_rows(links: list[Link], rows: Rows, ledger: Ledger) -> None:
    for labelled in rows.labelled:
        with ledger.guard(labelled.table.file):
            _by_key(labelled, rows, ledger)
            hidden = {*labelled.label_columns, *labelled.key_columns}
            shared = [
                (
                    link,
                    [
                        name
                        for name in link.table.cells.columns
                        if name in labelled.table.cells.columns and name not in hidden
                    ],
                )
                for link in links
                if covers_test(link, rows) and link.table is not labelled.table
            ]
            link, names = max(
                shared, key=lambda found: (len(found[1]), "test" in found[0].table.file), default=(None, [])
            )
            if link and names:
                _by_content(labelled, link, names[:_COLUMNS], rows, ledger)


def _same_labels(labelled: Labelled, places: Integers, rows: Rows) -> Mask:
    same = places >= 0
    for target in (target for target in rows.targets if target.name in labelled.labels):
        labels = spelled(take(labelled.labels[target.name], places))
        is_close = np.isclose(labels.cast(pl.Float64, strict=False).to_numpy(), target.numbers[: len(places)], 1e-6, 0)
        same &= (labels == target.text[: len(places)]).to_numpy() | (is_close & (target.nature == "numbers"))
    return same


def _by_key(labelled: Labelled, rows: Rows, ledger: Ledger) -> None:
    """Ids that start again on each side also match, but then their labels agree only by luck."""
    if labelled.keys is None:
        return
    places = find(rows.keys[: rows.test_count], labelled.keys)
    found, same = np.flatnonzero(places >= 0), _same_labels(labelled, places, rows)
    if not same.any() or same.sum() < _SAME_LABEL * len(found):
        return
    ledger.comparisons += 1
    target = next(target for target in rows.targets if target.name in labelled.labels)
    answers = target.codes[: rows.test_count]
    luck = float(np.mean((np.bincount(answers) / len(answers))[answers[found]]))
    log_chance = chance.of_hits(int(same.sum()), len(found), luck)
    is_partial = len(found) < rows.test_count / 2
    if same.sum() == len(found) and is_partial and (len(found) >= 3 or not rows.ids.is_numeric):
        log_chance = CERTAIN
    file, row = labelled.table.file, int(same.argmax())
    evidence = f"{file} lists {len(found):,} of {rows.test_count:,} test ids, {same.sum():,} of them with their answer."
    example = f"For example, {rows.name(row)} is its row {labelled.table.places[int(places[row])] + 1:,}."
    ledger.suspect("test-in-training", f"{evidence} {example}", log_chance, file)


def _by_content(labelled: Labelled, link: Link, names: list[str], rows: Rows, ledger: Ledger) -> None:
    count = rows.test_count
    texts = [spelled(pl.concat([link.cells(name)[:count], labelled.table.cells[name]])) for name in names]
    columns = [(text, codes) for text in map(_rounded, texts) if not _is_label(text, codes := codes_of(text), count)]
    if not columns:
        return
    whole = _row_codes([codes for _, codes in columns])
    first = np.full(whole.max() + 1, -1)
    first[whole[count:][::-1]] = np.arange(len(whole) - count)[::-1]
    places = first[whole[:count]]
    same, found = _same_labels(labelled, places, rows), places >= 0
    ledger.comparisons += 1

    # Either rows too rare to recur by luck, or more of them than training rows recur among themselves.
    is_rare = found & (_rarity(columns, count) > math.log(count * len(whole)) + _MARGIN)
    is_rare &= np.bincount(whole)[whole[:count]] <= 4
    twin_rate = (np.sum(np.bincount(whole[count:])[whole[count:]] > 1) + 2) / (len(whole) - count + 2)
    if (is_rare & same).sum() >= max(min(2, count / 100), count / 1000, _SAME_LABEL * is_rare.sum()):
        log_chance, shown = CERTAIN, is_rare & same
    elif same.sum() >= max(3, _SAME_LABEL * found.sum()) and same.mean() > 3 * twin_rate:
        log_chance, shown = chance.of_hits(int(same.sum()), count, twin_rate), same
    else:
        return
    row, file = int(shown.argmax()), labelled.table.file
    evidence = (
        f"{found.sum():,} of {count:,} test rows of {link.table.file} are also in {file}, equal in {len(columns)} "
        f"column{'s' * (len(columns) > 1)}, and {same.sum():,} of them have their answer there. For example, "
        f"{rows.name(row)} is its row {labelled.table.places[int(places[row])] + 1:,}."
    )
    ledger.suspect("test-in-training", evidence, log_chance, file)


def _rounded(text: pl.Series) -> pl.Series:
    """Fractions to the digits that survive being saved again."""
    is_fraction = text.str.contains(r"^-?[0-9]*\.[0-9]{6,}")
    if not is_fraction.any():
        return text
    return (
        text.cast(pl.Float64, strict=False)
        .round_sig_figs(6)
        .cast(pl.String)
        .zip_with(is_fraction, text)
        .fill_null(text)
    )


def _is_label(text: pl.Series, codes: Integers, count: int) -> bool:
    """Whether a column only names rows, as a file name or a second id does. A copied row gets a new one."""
    is_unique = codes.max() + 1 == len(codes)
    is_side = np.ptp(codes[:count]) == 0 and codes[0] not in codes[count:]
    return bool(is_side or (is_unique and not text.str.contains(r"^-?[0-9]*\.[0-9]+$| ").any()))


def _row_codes(columns: list[Integers]) -> Integers:
    hashes = pl.DataFrame({str(n): codes for n, codes in enumerate(columns)}).hash_rows(seed=0)
    return codes_of(hashes)


def _rarity(columns: list[tuple[pl.Series, Integers]], count: int) -> Floats:
    """Minus the logarithm of each test row's chance, were columns independent. A long value is rarer than its count."""
    rarity, partitions = np.zeros(count), set()
    for text, codes in columns:
        counts = np.bincount(codes)[codes]
        # Columns that say the same, as a town and its postcode do, count once.
        if (partition := counts.tobytes()) not in partitions or counts.mean() < 3:
            partitions.add(partition)
            length = text[:count].str.len_chars().to_numpy().clip(max=60)
            rarity += np.log(len(codes) / counts[:count]) + np.where(
                (counts[:count] <= 4) & (length >= 7), length * 0.7, 0
            )
    return rarity
