"""What effects say while they are performed, kept in memory for the runs that someone follows."""

import secrets
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from cachetools import TTLCache

from cauce.workflow.values import Json, dumps

_FOLLOWED_FOR_S = 30
"""Long enough for a page to be reloaded."""
_MOST_FEEDS = 2_000
_FEED_BYTES = 64 * 1024


@dataclass(slots=True)
class Feed:
    nodes: tuple[str, ...] | None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    position: int = 0
    _latest: deque[bytes] = field(default_factory=deque)
    _size_bytes: int = 0

    def tell(self, news: Json) -> None:
        self._latest.append(text := dumps(news))
        self.position += 1
        self._size_bytes += len(text)
        while self._size_bytes > _FEED_BYTES:
            self._size_bytes -= len(self._latest.popleft())

    def since(self, position: int) -> tuple[bytes, ...]:
        return tuple(islice(self._latest, max(len(self._latest) - (self.position - position), 0), None))


class Feeds:
    def __init__(self) -> None:
        self._feeds: TTLCache[str, Feed] = TTLCache(_MOST_FEEDS, _FOLLOWED_FOR_S)

    def follow(self, run: str, nodes: tuple[str, ...] | None) -> Feed:
        feed = self._feeds[run] = self._feeds.get(run) or Feed(nodes)
        return feed

    def of(self, run: str) -> Feed | None:
        return self._feeds.get(run)
