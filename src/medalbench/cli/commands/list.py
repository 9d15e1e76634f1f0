import shutil
import textwrap
from typing import TYPE_CHECKING

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.files import to_json
from medalbench.core.quantities import format_download_size
from medalbench.core.text import aligned, counted, printable

if TYPE_CHECKING:
    from medalbench.catalog.listing import Listing

_MOST_WITH_FLAW_TEXTS = 5


def command(
    selection: Selection,
    as_json: options.JsonOption = False,
    data_dir: options.DataDirOption = None,
    edition: options.EditionOption = options.DEFAULT_EDITION,
    competitions_dir: options.CompetitionsDirOption = None,
) -> None:
    """List competitions, with complexity, size, metric, known flaws, and whether they are prepared."""
    from medalbench.catalog.listing import list_selected
    from medalbench.data.layout import DataDir

    data = DataDir.at(data_dir)
    listings = list_selected(
        Catalog(competitions_dir),
        selection,
        options.parse_edition(edition),
        is_prepared=lambda competition: data.locate(competition).has_answers(),
    )
    if as_json:
        print(to_json(listings))
    else:
        totals = [f"{group}: {_total(members)}" for group, members in _grouped(listings).items()]
        print(printable("\n".join([*_table(listings), "", *totals, *_flaws(listings)])))


def _group(listing: "Listing") -> str:
    if listing.complexity and listing.complexity in listing.suites:
        return listing.complexity
    return next(iter(listing.suites), "own")


def _grouped(listings: "list[Listing]") -> "dict[str, list[Listing]]":
    groups: dict[str, list[Listing]] = {name: [] for name in ("starter", "low", "medium", "high", "dev")}
    for listing in listings:
        groups.setdefault(_group(listing), []).append(listing)
    return {name: members for name, members in groups.items() if members}


def _table(listings: "list[Listing]") -> list[str]:
    """Plain columns, so that no id is ever cut or wrapped."""
    rows = [("competition", "suite", "size", "prepared", "metric", "flaws")] + [
        (
            listing.id,
            group,
            format_download_size(listing.size_gb),
            "yes" if listing.prepared else "no",
            f"{listing.metric} {'↓' if listing.lower_is_better else '↑'}",
            ", ".join(dict.fromkeys(flaw.kind for flaw in listing.flaws)),
        )
        for group, members in _grouped(listings).items()
        for listing in members
    ]
    return aligned(rows, "<<><<<")


def _total(listings: "list[Listing]") -> str:
    size = format_download_size(sum(listing.size_gb or 0 for listing in listings) or None)
    parts = (counted(len(listings), "competition"), size, f"{sum(listing.prepared for listing in listings)} prepared")
    return ", ".join(filter(None, parts))


def _flaws(listings: "list[Listing]") -> list[str]:
    if len(listings) > _MOST_WITH_FLAW_TEXTS:
        return ["", "Read a competition's flaws with: medalbench list -c ID"]
    lines = []
    for listing in listings:
        lines += ["", f"Flaws of {listing.id}:"] if listing.flaws else []
        for flaw in listing.flaws:
            remedy = f"In edition corrected: {flaw.mended}" if flaw.mended else f"Not fixed: {flaw.why_not}"
            text = f"{flaw.kind}: {flaw.text} {remedy}"
            width = min(120, shutil.get_terminal_size().columns)
            lines += textwrap.wrap(text, width, initial_indent="- ", subsequent_indent="  ")
    return lines
