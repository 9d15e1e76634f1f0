"""One scan of one prepared competition."""

import numpy as np

from medalbench.data.layout import Prepared
from medalbench.data.leaks import columns, file_traits, order
from medalbench.data.leaks.answers import load_hidden
from medalbench.data.leaks.examples import families_of
from medalbench.data.leaks.features import Feature
from medalbench.data.leaks.files import pattern_of
from medalbench.data.leaks.findings import Ledger, Scan
from medalbench.data.leaks.inventory import Inventory, inventory_of
from medalbench.data.leaks.linking import Link, column_features, link_tables
from medalbench.data.leaks.own_files import search_own_files
from medalbench.data.leaks.repeated_files import find_repeated_files
from medalbench.data.leaks.repeated_rows import find_repeated_rows
from medalbench.data.leaks.rows import Rows, study_rows
from medalbench.data.leaks.samples import read_tables
from medalbench.data.leaks.structure import Structure, structure_of


def examine(prepared: Prepared) -> Scan:
    ledger = Ledger(prepared.competition.id)
    hidden = load_hidden(prepared, ledger)
    with inventory_of(prepared.public, ledger) as inventory, np.errstate(all="ignore"):
        tables, read = read_tables(inventory, hidden, ledger)
        rows = study_rows(hidden, tables, ledger)
        links = link_tables(tables, rows, ledger)
        features = list(column_features(links, rows))
        structure = structure_of(features, rows)
        _search_tables(links, features, structure, rows, ledger)
        _search_files(inventory, read, features, structure, rows, ledger)
    return Scan(
        ledger.competition_id, ledger.findings(), hidden.total, len(inventory.files), ledger.comparisons, ledger.gaps()
    )


def _search_tables(
    links: list[Link], features: list[Feature], structure: Structure, rows: Rows, ledger: Ledger
) -> None:
    columns.compare(features, rows, ledger)
    columns.find_sums(features, rows, ledger)
    find_repeated_rows(links, rows, ledger)
    for feature in [*order.id_features(links, rows), *order.position_features(links, rows)]:
        order.compare_order(feature, order.WEAK, structure, rows, ledger)
    for feature, bar in order.bookkeeping_columns(features, rows):
        order.compare_order(feature, bar, structure, rows, ledger)


def _search_files(
    inventory: Inventory,
    read: set[str],
    features: list[Feature],
    structure: Structure,
    rows: Rows,
    ledger: Ledger,
) -> None:
    families = families_of(inventory.files, features, rows)
    file_traits.compare_traits(families, structure, rows, ledger)
    if inventory.is_whole:
        file_traits.compare_presence(families, rows, ledger)
    file_traits.find_training_only_files(families, inventory.is_whole, rows, ledger)
    search_own_files(families, rows, ledger)
    find_repeated_files(inventory.files, families, rows, ledger)

    tied = {example.file.path for family in families for example in [*family.test, *family.train]}
    for file in inventory.files:
        if file.path not in tied and file.path not in read:
            pattern = pattern_of(file.path)
            if "#" not in pattern or "train" not in pattern.rpartition("/")[0].lower():
                ledger.gap("Neither read as a table nor tied to an example", pattern)
