"""Hides secrets that were written into a node's config instead of a credential, going by their names."""

import re

from cauce.workflow.values import Json

MASK = "***"

_SECRET_NAME = re.compile(
    r"authorization|cookie|secret|passw(or)?d|signature|credential|(api|access|private|subscription)[-_]?key"
    r"|(?<!page)(?<!page[-_])token$|(^|[-_])auth($|[-_])|^(key|sig)$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"^([^/?#]*//[^/?#:]*:)[^/?#]*@")
_QUERY_PAIR = re.compile(r"([?&])([^=&#?]*)=([^&#]*)")


def names_a_secret(name: str) -> bool:
    """Whether a header or query parameter of this name usually holds a secret."""
    return _SECRET_NAME.search(name) is not None


def redact_request(request: Json) -> Json:
    """An effect's request as history may show it: without secrets in its `headers` and `url`."""
    if not isinstance(request, dict):
        return request
    shown = dict(request)
    if isinstance(headers := request.get("headers"), dict):
        shown["headers"] = {name: MASK if names_a_secret(name) else value for name, value in headers.items()}
    if isinstance(url := request.get("url"), str):
        shown["url"] = _QUERY_PAIR.sub(_redact_pair, _URL_PASSWORD.sub(rf"\1{MASK}@", url))
    return shown


def _redact_pair(pair: re.Match[str]) -> str:
    return f"{pair[1]}{pair[2]}={MASK}" if names_a_secret(pair[2]) else pair[0]
