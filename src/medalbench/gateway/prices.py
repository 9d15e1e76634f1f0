"""What tokens cost. An unknown price is None, never zero."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from medalbench.core.errors import UsageError

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, PriceCalculation

# The field of `Price` for each of genai-prices' rates.
_RATES = {
    "input_mtok": "input",
    "output_mtok": "output",
    "cache_read_mtok": "cached",
    "cache_write_mtok": "cache_written",
    "cache_write_1h_mtok": "cache_written_1h",
    "input_audio_mtok": "audio_input",
    "output_audio_mtok": "audio_output",
    "output_image_mtok": "image_output",
    "web_searches_kcount": "web_searches",
}
_MAKERS = {"anthropic": "claude", "google": "gemini", "openai": r"gpt-(?!oss)|chatgpt|codex|o\d|text-embedding"}


class Tokens(msgspec.Struct, frozen=True):
    """What one pass of a model used. `input` and `output` are totals, which include the kinds named after them."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0
    # Among `cache_written`.
    cache_written_1h: int = 0
    audio_input: int = 0
    audio_output: int = 0
    image_output: int = 0
    web_searches: int = 0
    service_tier: str = ""


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """US dollars per million tokens, and per thousand searches. `as_of` names a list price's source.

    Each of `variants` replaces these rates for a prompt of more than `above` tokens in its `service_tier`.
    """

    input: float
    output: float
    cached: float | None = None
    cache_written: float | None = None
    as_of: str | None = None
    cache_written_1h: float | None = None
    audio_input: float | None = None
    audio_output: float | None = None
    image_output: float | None = None
    web_searches: float = 0.0
    above: int = 0
    service_tier: str = ""
    variants: tuple["Price", ...] = ()

    def of(self, tokens: Tokens) -> float:
        """The cost in dollars."""
        offered = [price for price in self.variants if price.service_tier in ("", tokens.service_tier)]
        fitting = [price for price in offered if tokens.input > price.above]
        price = max([self, *fitting], key=lambda price: (price.service_tier, price.above))
        written = price.input if price.cache_written is None else price.cache_written
        # A kind without a rate of its own costs as much as the total that it is part of.
        kinds = (
            (tokens.cached, price.cached, price.input),
            (tokens.cache_written, written, price.input),
            (tokens.cache_written_1h, price.cache_written_1h, written),
            (tokens.audio_input, price.audio_input, price.input),
            (tokens.audio_output, price.audio_output, price.output),
            (tokens.image_output, price.image_output, price.output),
        )
        differences = sum(count * (rate - usual) for count, rate, usual in kinds if rate is not None)
        total = max(tokens.input * price.input + tokens.output * price.output + differences, 0)
        return total / 1e6 + tokens.web_searches * price.web_searches / 1e3


def list_price(model: str, url: str) -> Price | None:
    """Today's price at the provider of `url`. A server that genai-prices does not know gets the maker's price."""
    maker = next((maker for maker, names in _MAKERS.items() if re.match(names, model)), None)
    if maker is None and not url.startswith("https://"):
        return None
    listed = _look_up(model, url, maker)
    if listed is None or listed.model_price.input_mtok is None:
        return None
    import genai_prices

    standard, *variants = _by_length(listed.model_price, "")
    for tier in ("flex", "priority"):
        price = listed.model.get_prices(datetime.now(UTC), {"service_tier": tier})
        if price != listed.model_price:
            variants += _by_length(price, tier)
    return msgspec.structs.replace(standard, as_of=f"genai-prices {genai_prices.__version__}", variants=tuple(variants))


def _look_up(model: str, url: str, maker: str | None) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    with suppress(LookupError):
        return calc_price(Usage(), model, provider_api_url=url)
    with suppress(LookupError):
        return calc_price(Usage(), model, provider_id=maker) if maker else None
    return None


def _by_length(listed: "ModelPrice", service_tier: str) -> list[Price]:
    """One price for each length of prompt at which a rate changes, shortest first."""
    from genai_prices.types import TieredPrices

    steps: dict[str, dict[int, float]] = {"output": {0: 0.0}}
    for key, field in _RATES.items():
        rate = getattr(listed, key)
        if isinstance(rate, TieredPrices):
            steps[field] = {0: float(rate.base)} | {tier.start: float(tier.price) for tier in rate.tiers}
        elif rate is not None:
            steps[field] = {0: float(rate)}
    prices = []
    for above in sorted({start for rates in steps.values() for start in rates}):
        current = {field: rates[max(start for start in rates if start <= above)] for field, rates in steps.items()}
        prices.append(msgspec.convert({**current, "above": above, "service_tier": service_tier}, Price))
    return prices


def parse_price(text: str) -> Price:
    try:
        figures = [float(part.strip().removeprefix("$")) for part in text.split("/")]
    except ValueError:
        figures = []
    if not 2 <= len(figures) <= 5 or not all(math.isfinite(figure) and figure >= 0 for figure in figures):
        raise UsageError(
            f"{text!r} is not a price.",
            "Give dollars per million tokens as INPUT/OUTPUT[/CACHED[/CACHE_WRITE[/CACHE_WRITE_1H]]], as in 2.5/10.",
        )
    return msgspec.convert(dict(zip(_RATES.values(), figures, strict=False)), Price)
