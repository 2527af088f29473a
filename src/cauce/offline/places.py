"""How a visit to a node is written: `fetch`, or `fetch[2]` in the third iteration, or `fetch[2][0]` in a nested one."""

import re

_INDEXES = re.compile(r"(\[\d+\])+$")


def place(node: str, path: tuple[int, ...]) -> str:
    return node + "".join(f"[{index}]" for index in path)


def node_of(place: str) -> str:
    return _INDEXES.sub("", place)
