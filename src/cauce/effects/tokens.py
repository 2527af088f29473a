"""Keeps the access tokens that need no user's consent. Each engine has its own, in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from cachetools import LRUCache

from cauce.credentials.type import Use
from cauce.effects.issued import Issued
from cauce.effects.network import OWN_NETWORKS
from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps

_DEFAULT_USABLE_S = 270


@dataclass
class _Token:
    value: str = ""
    usable_until_s: float = 0
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)


async def kept_token(use: Use, issue: Callable[[], Awaitable[Issued]], refused: str) -> str:
    """A token other than the `refused` one. Effects that need one at the same moment share one request."""
    tokens = await use.context.shared(_token_cache)
    # Keyed by every field, so that a changed credential gets a token of its own, and by where it may be asked for.
    token = tokens.setdefault(dumps([use.fields, OWN_NETWORKS.get()]), _Token())
    async with token.fetching:
        if token.value == refused or time.monotonic() >= token.usable_until_s:
            try:
                issued = await issue()
            except NodeError as error:
                error.refused = True  # Without a token, the node's own request is not sent.
                raise
            usable_s = _DEFAULT_USABLE_S if issued.usable_s is None else issued.usable_s
            token.value, token.usable_until_s = issued.access, time.monotonic() + usable_s
    use.context.mask(token.value)
    return token.value


def _token_cache() -> AbstractAsyncContextManager[LRUCache[bytes, _Token]]:
    return nullcontext(LRUCache(maxsize=1024))
