"""What a call has cost: by the credential's own prices, or else by the provider's published ones."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from cauce.effects.loading import preload
from cauce.workflow.usage import Usage
from cauce.workflow.values import Json

_MILLION = 1_000_000


class Tokens(NamedTuple):
    input: int
    """With those below, which are priced apart."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


async def usage_of(tokens: Tokens | None, credential: Mapping[str, Json], *names: str) -> Usage:
    """`names` are the model's, the most exact first."""
    if tokens is None:
        return Usage(cost_usd=None)
    own = credential.get("prices", {})
    if price := next((own[name] for name in names if name in own), None):
        cached = tokens.cache_read * price.get("cachedInput", price["input"])
        total = (tokens.input - tokens.cache_read) * price["input"] + cached + tokens.output * price["output"]
        return Usage(tokens.input, tokens.output, round(total / _MILLION, 12))
    return Usage(tokens.input, tokens.output, await _published(tokens, credential["baseUrl"], names))


async def _published(tokens: Tokens, address: str, names: tuple[str, ...]) -> float | None:
    # Every provider in the list is reached by HTTPS, and a local server need not pay for loading it.
    if not address.startswith("https://"):
        return None
    await preload("genai_prices.data")
    import genai_prices

    for name in names:
        with suppress(LookupError, ValueError):
            used = genai_prices.Usage(
                input_tokens=tokens.input,
                output_tokens=tokens.output,
                cache_read_tokens=tokens.cache_read,
                cache_write_tokens=tokens.cache_write,
            )
            return float(genai_prices.calc_price(used, name, provider_api_url=address).total_price)
    return None
