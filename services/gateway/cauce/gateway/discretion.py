"""What a caller who may read a run must still not see of it."""

import re
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import asdict, replace

from cauce.credentials.redaction import MASK
from cauce.gateway.tokens import Caller, TokenScope
from cauce.workflow.values import dumps

_HIDDEN = rb"\1" + MASK.encode()
_SLASH = rb"(?:\\*/|%2[Ff])"
_APPROVAL_LINK = re.compile(rb"(approvals%b(?:[a-z0-9_-]{1,40}%b)?)[\w-]{28,}" % (_SLASH, _SLASH))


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
