"""One scan of one prepared competition."""

import numpy as np

from medalbench.data.layout import Prepared
from medalbench.data.leaks import columns, file_traits, order
from medalbench.data.leaks.examples import families_of
from medalbench.data.leaks.features import Feature, sample_answers
from medalbench.data.leaks.findings import Scan, ScanLog
from medalbench.data.leaks.inventory import Inventory, inventory_of, pattern_of
from medalbench.data.leaks.order import Structure, structure_of
from medalbench.data.leaks.own_files import search_own_files
from medalbench.data.leaks.repeats import find_repeated_files, find_repeated_rows
from medalbench.data.leaks.rows import Link, Rows, column_features, link_tables, study_rows
from medalbench.data.leaks.samples import read_tables


def examine(prepared: Prepared) -> Scan:
    log = ScanLog(prepared.competition.id)
    hidden = sample_answers(prepared, log)
    with inventory_of(prepared.public, log) as inventory, np.errstate(all="ignore"):
        tables, read = read_tables(inventory, hidden, log)
        rows = study_rows(hidden, tables, log)
        links = link_tables(tables, rows, log)
        features = list(column_features(links, rows))
        structure = structure_of(features, rows)
        _search_tables(links, features, structure, rows, log)
        _search_files(inventory, read, features, structure, rows, log)
    return Scan(log.competition_id, log.findings(), hidden.total, len(inventory.files), log.comparisons, log.gaps())


def _search_tables(links: list[Link], features: list[Feature], structure: Structure, rows: Rows, log: ScanLog) -> None:
    columns.compare(features, rows, log)
    columns.find_sums(features, rows, log)
    find_repeated_rows(links, rows, log)
    for feature in [*order.id_features(links, rows), *order.position_features(links, rows)]:
        order.compare_order(feature, order.WEAK, structure, rows, log)
    for feature, bar in order.bookkeeping_columns(features, rows):
        order.compare_order(feature, bar, structure, rows, log)


def _search_files(
    inventory: Inventory,
    read: set[str],
    features: list[Feature],
    structure: Structure,
    rows: Rows,
    log: ScanLog,
) -> None:
    families = families_of(inventory.files, features, rows)
    file_traits.compare_traits(families, structure, rows, log)
    if inventory.is_whole:
        file_traits.compare_presence(families, rows, log)
    file_traits.find_training_only_files(families, inventory.is_whole, rows, log)
    search_own_files(families, rows, log)
    find_repeated_files(inventory.files, families, rows, log)

    tied = {example.file.path for family in families for example in [*family.test, *family.train]}
    for file in inventory.files:
        if file.path not in tied and file.path not in read:
            pattern = pattern_of(file.path)
            if "#" not in pattern or "train" not in pattern.rpartition("/")[0].lower():
                log.gap("Neither read as a table nor tied to an example", pattern)
