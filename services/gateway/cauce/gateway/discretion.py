"""What a caller who may read a run must still not see of it."""

import re
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import asdict, replace

from cauce.credentials.redaction import MASK
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Caller, TokenScope
from cauce.records.values import WaitKind
from cauce.workflow.values import Json, dumps, loads

_HIDDEN = rb"\1" + MASK.encode()
_SLASH = rb"(?:\\*/|%2[Ff])"
_APPROVAL_LINK = re.compile(rb"(approvals%b(?:[a-z0-9_-]{1,40}%b)?)[\w-]{28,}" % (_SLASH, _SLASH))
_DATA_FIELDS = frozenset({"message", "key", "tags", "last_error"})
_QUESTIONS_ABOUT_DATA = ("search", "tag", "error_text")


def without_data(value: Any) -> Any:
    """Users' data is `Raw`, or text in one of a few fields. An approval's title is the `name` of its wait."""
    match value:
        case Raw():
            return Raw(b"null")
        case Struct():
            fields = asdict(value)
            hidden = _DATA_FIELDS | {"name"} if fields.get("kind") is WaitKind.APPROVAL else _DATA_FIELDS
            return replace(value, **{n: _blank(m) if n in hidden else without_data(m) for n, m in fields.items()})
        case list() | tuple():
            return type(value)(map(without_data, value))
    return value


def refuse_questions_about_data(request: Struct) -> None:
    """Whether a search finds a run tells what the run holds."""
    for name in _QUESTIONS_ABOUT_DATA:
        if getattr(request, name, None):
            raise Problem(403, f'"{name}" looks into the data of runs, which needs the role "operator"')


def filter_without_data(filter: Raw) -> dict[str, Json]:
    """An operation's filter, as the audit trail keeps it long after the operation is gone."""
    shown = {}
    for name, value in loads(bytes(filter)).items():
        shown[name] = MASK if name in ("search", "tag", "errorText") else len(value) if name == "workflowIds" else value
    return shown


def _blank(value: object) -> object:
    return value and (MASK if isinstance(value, str) else without_data(value) if type(value) is Raw else type(value)())


def without_links(view: object, caller: Caller) -> object:
    """Whoever has an approval link can answer it."""
    if caller.may(TokenScope.RUN) or view is None:
        return view
    return _masked(view) if _APPROVAL_LINK.search(dumps(view)) else view


def _masked(value: Any) -> Any:
    match value:
        case Raw():
            return Raw(_APPROVAL_LINK.sub(_HIDDEN, bytes(value)))
        case Struct():
            return replace(value, **{name: _masked(member) for name, member in asdict(value).items()})
        case dict():
            return {_masked(key): _masked(member) for key, member in value.items()}
        case list() | tuple():
            return type(value)(map(_masked, value))
    return _APPROVAL_LINK.sub(_HIDDEN, value.encode()).decode() if type(value) is str else value
