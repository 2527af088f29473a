"""Holds a played run against what its test expects."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest

from cauce.credentials.redaction import redact_request
from cauce.effects.files import is_file
from cauce.offline.differences import Mismatch, answer_value, error_value, mismatches, value_of
from cauce.offline.places import place
from cauce.offline.script import PlayedRun
from cauce.records.answers import answer_at_end
from cauce.records.run_events import RunEnded
from cauce.testing.attachments import KEY
from cauce.testing.cases import Expectations
from cauce.workflow.config import Location, Section
from cauce.workflow.values import MISSING, Json, loads
from cauce.workflow.wording import show_duration

_SHOWN_MISMATCHES = 20
_SHOWN_NODES = 6


def unmet(expect: Expectations, played: PlayedRun) -> list[str]:
    """One message, perhaps of several lines, for each way in which the run falls short."""
    if played.stop is not None:
        key, reason = played.stop
        return [f"{place(key.node, key.path)}: {reason}"]
    found = list(islice(_mismatches(expect, played), _SHOWN_MISMATCHES + 1))
    messages = [*_status(expect, played), *_path(expect, played), *map(_describe, found[:_SHOWN_MISMATCHES])]
    return [*messages, "… and more"] if len(found) > _SHOWN_MISMATCHES else messages


def _status(expect: Expectations, played: PlayedRun) -> Iterator[str]:
    expected = expect.status or ("error" if expect.error else "success")
    if (status := "refused" if played.refusal else played.status.value) != expected:
        failure = played.failure
        cause = f"{failure.node or 'the run'} failed with {failure.type}: {failure.message}" if failure else ""
        yield "; ".join(filter(None, (f"status: expected {expected}, found {status}", played.refusal, cause)))


def _path(expect: Expectations, played: PlayedRun) -> Iterator[str]:
    path = played.path
    if expect.path is not None and expect.path != path:
        at = next(at for at, (one, other) in enumerate(zip_longest(expect.path, path)) if one != other)
        where = f"after {path[at - 1]}" if at else "from the start"
        yield f"path, {where}\n  expected {_route(expect.path[at:])}\n  found    {_route(path[at:])}"


def _route(places: list[str]) -> str:
    return " → ".join(places[:_SHOWN_NODES] + ["…"] * (len(places) > _SHOWN_NODES)) or "the end"


def _mismatches(expect: Expectations, played: PlayedRun) -> Iterator[Mismatch]:
    if "output" in expect.model_fields_set:
        yield from mismatches(expect.output, value_of(played.output), ("output",), _accepts)
    if expect.error is not None:
        yield from _given_keys(_given(expect.error), error_value(played.failure), ("error",))
    if expect.answer is not None:
        yield from _answer(_given(expect.answer), played)
    yield from _requests(expect.requests, played)
    yield from _given_keys(expect.variables, {k: loads(v) for k, v in played.variables.items()}, ("variables",))
    if expect.elapsed_ms not in (None, played.elapsed_ms):
        yield Mismatch(("elapsed",), show_duration(expect.elapsed_ms or 0), show_duration(played.elapsed_ms))


def _answer(expected: dict[str, Json], played: PlayedRun) -> Iterator[Mismatch]:
    """What the caller gets: a node's answer, or else the one at the run's end."""
    answer = played.answer
    if answer is None and played.output is not None:
        answer = answer_at_end(RunEnded("", played.status, played.output, played.failure), played.output)
    found = answer_value(answer)
    headers = {name.lower(): value for name, value in expected.pop("headers", {}).items()}
    yield from _given_keys(expected, found, ("answer",))
    if found is not MISSING:
        yield from _given_keys(headers, found["headers"], ("answer", "headers"))


def _requests(expected: dict[str, list[Json]], played: PlayedRun) -> Iterator[Mismatch]:
    made: dict[str, list[bytes]] = defaultdict(list)
    for step in (*played.steps, *played.inner_steps):
        for depth in range(len(step.key.path) + 1):
            made[place(step.key.node, step.key.path[:depth])] += step.requests
    for where, requests in expected.items():
        if len(requests) != len(made[where]):
            yield Mismatch(("requests", where, "length"), len(requests), len(made[where]))
        for index, (wanted, request) in enumerate(zip(requests, map(loads, made[where]), strict=False)):
            location = ("requests", where, index) if len(requests) > 1 else ("requests", where)
            # An exported test has its secrets masked.
            if any(_given_keys(wanted, redact_request(request), location)):
                yield from _given_keys(wanted, request, location)


def _given(section: Section) -> dict[str, Json]:
    return section.model_dump(by_alias=True, exclude_unset=True)


def _given_keys(expected: Json, found: Json, location: Location) -> Iterator[Mismatch]:
    if isinstance(expected, dict) and isinstance(found, dict):
        found = {key: value for key, value in found.items() if key in expected}
    return mismatches(expected, found, location, _accepts)


def _accepts(expected: Json, found: Json) -> bool:
    return _contains(expected, found) or _is_the_file(expected, found)


def _is_the_file(expected: Json, found: Json) -> bool:
    """`{"$file": path}` accepts a file with the same bytes, and text or an answer's body that has them."""
    if not isinstance(expected, dict) or not {KEY, "base64"} <= expected.keys():
        return False
    if isinstance(found, str):
        return found == base64.b64decode(expected["base64"]).decode(errors="backslashreplace")
    return is_file(found) and all(found.get(key) == value for key, value in expected.items() if key != KEY)


def _contains(expected: Json, found: Json) -> bool:
    """`{"$contains": part}` accepts any text with that part, or with all of a list of parts."""
    if not (isinstance(expected, dict) and expected.keys() == {"$contains"} and isinstance(found, str)):
        return False
    parts = expected["$contains"]
    return all(str(part) in found for part in (parts if isinstance(parts, list) else [parts]))


def _describe(mismatch: Mismatch) -> str:
    expected, found = mismatch.shown()
    return f"{mismatch.path}\n  expected {expected or 'nothing'}\n  found    {found or 'nothing'}"
