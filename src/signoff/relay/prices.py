"""What a model costs: the user's own price, or else the one listed in the genai-prices package.

Only the table that comes with the package is read. Its updater, which goes online, is never
started. The table is slow to import, so that waits until a price is wanted from it.
"""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from signoff.config.user import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

# A write to a cache, as a multiple of the input price, where it has no price of its own.
WRITE, WRITE_FOR_AN_HOUR = 1.25, 2
DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")
# Models that only their maker sells, as a gateway names them. Anyone can run one with open weights.
MAKERS = {
    "anthropic": re.compile(r"(?:anthropic/)?(claude-.+)"),
    "openai": re.compile(r"(?:openai/)?(gpt-\d.*|o\d.*|codex-.+)"),
    "google": re.compile(r"(?:google/|gemini/)?(gemini-.+)"),
}
RENTS_MACHINES = ("modal",)  # its addresses also serve models that customers run themselves
USUAL_SERVICE = ("auto", "default", "standard", "standard_only", "flex")  # none costs more


class Rates(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float
    written: float
    written_for_an_hour: float


class Tariff(Struct, frozen=True):
    """A model's rates.

    Some charge more for long prompts: once a prompt is above a tier's size, the whole request is
    priced at that tier's rates.
    """

    base: Rates
    tiers: tuple[tuple[int, Rates], ...] = ()  # from the smallest

    @classmethod
    def flat(cls, price: Price) -> Self:
        return cls(_rates(price.input, price.output, price.cached))

    def rates(self, prompt: float) -> Rates:
        return next((rates for size, rates in reversed(self.tiers) if prompt > size), self.base)

    def cost(
        self,
        prompt: float,
        output: float,
        cached: float = 0,
        written: float = 0,
        written_for_an_hour: float = 0,
    ) -> float:
        """In dollars. `prompt` counts all input, with what was read from or written to a cache."""
        rates = self.rates(prompt)
        plain = max(0, prompt - cached - written - written_for_an_hour)
        millionths = (
            plain * rates.input
            + cached * rates.cached
            + written * rates.written
            + written_for_an_hour * rates.written_for_an_hour
            + output * rates.output
        )
        return millionths / 1e6


class PriceList(Struct, frozen=True):
    """The prices at one server."""

    own: dict[str, Price]
    url: str
    takes_key: bool  # a server that takes no key is free, whatever its models are called
    # The agent's `model`, which may be one word of a full name, like "sonnet".
    alias: str | None = None

    def find(self, model: str | None, service: tuple[str, str] | None = None) -> Tariff | None:
        """The model's rates: the user's own, or else the listed ones, or None.

        `service` is the field and value with which a request chose a class of service, such as
        ("speed", "fast").
        """
        if not model:
            return None
        return self.own_tariff(model) or self.listed(model, service)

    def own_tariff(self, model: str) -> Tariff | None:
        names = [model, f"{model}[1m]", DATE.sub("", model)]
        if self.alias and self.alias in model.split("-"):
            names.append(self.alias)
        return next((Tariff.flat(self.own[name]) for name in names if name in self.own), None)

    def context_window(self, model: str) -> int | None:
        """The model's window in the genai-prices table, in tokens."""
        entry = _entry(self.url, model) if self.takes_key else None
        return entry.context_window if entry else None

    def listed(self, model: str, service: tuple[str, str] | None = None) -> Tariff | None:
        """The model's rates in the genai-prices table, or None if it has none for this service."""
        entry = _entry(self.url, model) if self.takes_key else None
        if not entry:
            return None
        context = dict([service]) if service else {}
        is_listed = any(variant.when == context for variant in entry.price_variants or ())
        if service and service[1] not in USUAL_SERVICE and not is_listed:
            return None
        return _tariff(entry.get_prices(datetime.now(UTC), context))


def _entry(url: str, model: str) -> "ModelInfo | None":
    """Find a model in the table.

    A server that the table knows has prices of its own. Any other is taken for a gateway that
    charges the prices of the model's maker.
    """
    matches = ((maker, pattern.fullmatch(model)) for maker, pattern in MAKERS.items())
    made = [(maker, found[1]) for maker, found in matches if found]
    if not made and not url.startswith("https://"):
        return None
    from genai_prices.data import providers

    for provider in providers:
        if provider.id not in RENTS_MACHINES and re.match(provider.api_pattern, url):
            return provider.find_model(model, all_providers=providers)
    if not made:
        return None
    maker, name = made[0]
    return next(provider for provider in providers if provider.id == maker).find_model(name)


def _tariff(price: "ModelPrice") -> Tariff | None:
    from genai_prices.types import TieredPrices

    if price.input_mtok is None or price.output_mtok is None or price.requests_kcount:
        return None  # it is not sold by the token alone
    kinds = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
    columns = [getattr(price, f"{kind}_mtok") for kind in kinds]

    def above(size: int) -> Rates:
        row = []
        for column in columns:
            if isinstance(column, TieredPrices):
                reached = [tier.price for tier in column.tiers if tier.start <= size]
                column = reached[-1] if reached else column.base
            row.append(None if column is None else float(column))
        return _rates(row[0] or 0, row[1] or 0, *row[2:])

    tiered = [column for column in columns if isinstance(column, TieredPrices)]
    sizes = sorted({tier.start for column in tiered for tier in column.tiers})
    return Tariff(above(-1), tuple((size, above(size)) for size in sizes))


def _rates(
    read: float,
    output: float,
    cached: float | None = None,
    written: float | None = None,
    written_for_an_hour: float | None = None,
) -> Rates:
    """Rates with defaults for the cache prices that are not given. `read` is the input price."""
    return Rates(
        read,
        output,
        read if cached is None else cached,
        read * WRITE if written is None else written,
        read * WRITE_FOR_AN_HOUR if written_for_an_hour is None else written_for_an_hour,
    )


def price_advice(model: str | None) -> str:
    return (
        "A dollar limit cannot be held with no price for the model. Upgrade the package "
        f'genai-prices, or give the agent `prices = {{ "{model or "MODEL"}" = {{ input = 3, '
        "output = 15 } }`, with its real dollars for a million tokens, in your config.toml."
    )
