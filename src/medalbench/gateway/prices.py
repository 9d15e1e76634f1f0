"""What tokens cost. An unknown price is None, never zero."""

import math
from pathlib import Path

import msgspec

from medalbench.core.errors import UsageError


class Tokens(msgspec.Struct, frozen=True):
    """One call's tokens. `input` includes those that were read from the provider's cache or written to it."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """US dollars per million tokens. `as_of` dates a list price, and is None for the user's own."""

    input: float
    output: float
    cached: float | None = None
    cache_written: float | None = None
    as_of: str | None = None

    def of(self, tokens: Tokens) -> float:
        plain = max(tokens.input - tokens.cached - tokens.cache_written, 0)
        return (
            plain * self.input
            + tokens.output * self.output
            + tokens.cached * (self.input if self.cached is None else self.cached)
            + tokens.cache_written * (self.input if self.cache_written is None else self.cache_written)
        ) / 1e6


class _PriceList(msgspec.Struct):
    as_of: str
    models: dict[str, list[float]]


def list_price(model: str) -> Price | None:
    """The maker's price for exactly this name: a similar name may cost ten times as much."""
    prices = msgspec.json.decode(Path(__file__).with_name("prices.json").read_bytes(), type=_PriceList)
    figures = prices.models.get(model)
    return None if figures is None else _price(figures, prices.as_of)


def parse_price(text: str) -> Price:
    try:
        figures = [float(part.strip().removeprefix("$")) for part in text.split("/")]
    except ValueError:
        figures = []
    if not 2 <= len(figures) <= 4 or not all(math.isfinite(figure) and figure >= 0 for figure in figures):
        raise UsageError(
            f"{text!r} is not a price.",
            "Give dollars per million tokens as INPUT/OUTPUT[/CACHED[/CACHE_WRITE]], as in 2.5/10.",
        )
    return _price(figures, None)


def _price(figures: list[float], as_of: str | None) -> Price:
    cached, cache_written = [*figures[2:], None, None][:2]
    return Price(figures[0], figures[1], cached, cache_written, as_of)
