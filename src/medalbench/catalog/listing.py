"""A competition as `list` shows it."""

from collections.abc import Callable, Iterator

import msgspec

from medalbench.catalog.lookup import Catalog
from medalbench.catalog.selection import Selection
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.medals import Thresholds
from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell
from medalbench.core.records import Edition, MedalSource


class Listing(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    name: str
    edition: Edition
    suites: tuple[str, ...]
    complexity: str | None
    category: str | None
    size_gb: float | None
    metric: str
    lower_is_better: bool
    medal_source: MedalSource
    thresholds: Thresholds | None
    ceiling: float | None
    # Those that this edition has.
    flaws: tuple[Flaw, ...]
    prepared: bool


def list_selected(
    catalog: Catalog, selection: Selection, edition: Edition, *, is_prepared: Callable[[Competition], bool]
) -> list[Listing]:
    """An empty selection lists everything."""
    selected = (catalog.get(name, edition) for name in catalog.select(selection)) if selection else None
    competitions = selected or _all_that_load(catalog, edition)
    return [_listing_of(competition, is_prepared(competition)) for competition in competitions]


def _all_that_load(catalog: Catalog, edition: Edition) -> Iterator[Competition]:
    for name in catalog.ids():
        try:
            yield catalog.get(name, edition)
        except MedalbenchError as error:
            tell(f"warning: {name} is left out. {error}")


def _listing_of(competition: Competition, prepared: bool) -> Listing:
    facts = competition.facts
    return Listing(
        id=competition.id,
        name=facts.name or competition.id,
        edition=competition.edition,
        suites=facts.suites,
        complexity=facts.complexity,
        category=facts.category,
        size_gb=facts.size_gb,
        metric=competition.metric.name,
        lower_is_better=competition.metric.lower_is_better,
        medal_source=facts.medal_source,
        thresholds=facts.thresholds,
        ceiling=facts.ceiling,
        flaws=competition.open_flaws,
        prepared=prepared,
    )
