"""What a reply costs, in US dollars. An unknown price is None, never zero."""

import math
from dataclasses import dataclass

from agent.backends.base import Pricing, Tokens


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens. Cached and cache-written input cost `input` unless given."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for value in (self.input, self.output, self.cached or 0, self.cache_write or 0):
            if not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise ValueError(f"A price must be a number, 0 or more, not {value!r}.")

    def cost(self, tokens: Tokens) -> float:
        cached = self.input if self.cached is None else self.cached
        written = self.input if self.cache_write is None else self.cache_write
        fresh = tokens.input - tokens.cached - tokens.cache_written
        read = fresh * self.input + tokens.cached * cached + tokens.cache_written * written
        return (read + tokens.output * self.output) / 1e6


FREE = Price(0, 0)


def listed(provider: str, model: str) -> tuple[Pricing | None, int | None]:
    """A hosted model's pricing and window, from genai-prices. Slow: call it in a thread."""
    from genai_prices import Usage, calc_price

    def cost(tokens: Tokens) -> float:
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_written,
        )
        return float(calc_price(usage, model, provider_id=provider).total_price)

    try:
        sample = calc_price(Usage(input_tokens=1, output_tokens=1), model, provider_id=provider)
    except LookupError:
        return None, None
    return cost if sample.total_price else None, sample.model.context_window
