"""Where two JSON values differ, in pieces short enough to read."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from cauce.records.values import Answer, Failure
from cauce.workflow.config import Location
from cauce.workflow.definition.problems import Problem
from cauce.workflow.values import MISSING, Json, dumps, loads

_SHOWN_CHARS = 160
_LEAD_CHARS = 40


class Mismatch(NamedTuple):
    location: Location
    expected: Json
    """MISSING where only the other value has something, as is `found`."""
    found: Json

    @property
    def path(self) -> str:
        return Problem.at(self.location, "").path

    def shown(self) -> tuple[str | None, str | None]:
        """Both as JSON. Long ones are cut around the place where they part."""
        texts = ["" if value is MISSING else dumps(value).decode() for value in (self.expected, self.found)]
        alike = sum(1 for _ in takewhile(bool, map(eq, *texts)))
        start = max(alike - _LEAD_CHARS, 0) if max(map(len, texts)) > _SHOWN_CHARS else 0
        expected, found = (_excerpt(text, start) or None for text in texts)
        return expected, found


def mismatches(
    expected: Json, found: Json, location: Location, accepts: Callable[[Json, Json], bool] | None = None
) -> Iterator[Mismatch]:
    """The order of keys is no difference, and nor is 1 against 1.0. `accepts` lets other pairs pass."""
    if accepts is not None and accepts(expected, found):
        return
    if isinstance(expected, dict) and isinstance(found, dict) and "$file" not in expected:
        for key in expected | found:
            yield from mismatches(expected.get(key, MISSING), found.get(key, MISSING), (*location, key), accepts)
    elif isinstance(expected, list) and isinstance(found, list):
        for index in range(max(len(expected), len(found))):
            yield from mismatches(_item(expected, index), _item(found, index), (*location, index), accepts)
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield Mismatch(location, expected, found)


def value_of(json: bytes | None) -> Json:
    return MISSING if json is None else loads(json)


def error_value(failure: Failure | None) -> Json:
    if failure is None:
        return MISSING
    details = loads(failure.details)
    return {"type": failure.type, "message": failure.message, "nodeId": failure.node or None, "details": details}


def answer_value(answer: Answer | None) -> Json:
    """With header names in lower case, and a JSON body as its value."""
    if answer is None:
        return MISSING
    headers: dict[str, str] = {}
    for name, value in answer.headers:
        headers[name.lower()] = f"{headers[name.lower()]}, {value}" if name.lower() in headers else value
    body = answer.body.decode(errors="backslashreplace")
    try:
        is_json = "json" in headers.get("content-type", "json")
        return {"status": answer.status, "headers": headers, "body": loads(body) if is_json else body}
    except ValueError:
        return {"status": answer.status, "headers": headers, "body": body}


def _item(items: list[Json], index: int) -> Json:
    return items[index] if index < len(items) else MISSING


def _excerpt(text: str, start: int) -> str:
    end = start + _SHOWN_CHARS
    return ("…" if start else "") + text[start:end] + ("…" if len(text) > end else "")
