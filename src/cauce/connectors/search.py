"""Finds operations by a few words."""

import re
from collections.abc import Iterable
from heapq import nsmallest

from cauce.connectors.model import Listing

_MAX_WORDS = 10


def search(text: str, indexes: Iterable[tuple[str, str, list[Listing]]], limit: int) -> list[tuple[str, Listing]]:
    """`indexes` has each connector's name, title and operations. Every word must occur; short names come first."""
    words = re.findall(r"[^\W_]+", text.casefold())[:_MAX_WORDS]
    found = []
    for name, title, index in indexes:
        wanted = [word for word in words if word not in f"{name} {title}".casefold()]
        for each in index:
            named = f"{each.id} {each.summary}".casefold()
            elsewhere = [word for word in wanted if word not in named]
            if all(word in f"{each.method} {each.path}".casefold() for word in elsewhere):
                found.append(((len(elsewhere), len(each.id) if wanted else 0), name, each))
    return [(name, each) for _, name, each in nsmallest(limit, found, key=lambda match: match[0])]
