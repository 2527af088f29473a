"""What senders ask of an address before they send it events. None of it starts a run."""

import hmac
from collections.abc import Sequence

from cauce.effects.files import parse_content_type
from cauce.gateway.problems import Problem
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.exchange import FORM, Headers, Request, Response, parse_form
from cauce.gateway.webhooks.auth import secret_of
from cauce.workflow.definition.options import WebhookOptions
from cauce.workflow.values import Json

_PLAIN_TEXT = ((b"content-type", b"text/plain; charset=utf-8"), (b"x-content-type-options", b"nosniff"))
_MAX_SSL_CHECK_BYTES = 1024


class Handshake(Problem):
    """Raised like a refusal, so that it too is given only once the cached definition is known to be current."""

    def __init__(self, text: str = "") -> None:
        super().__init__(200, "a handshake")
        self.response = Response(200, _PLAIN_TEXT, text.encode())


async def answer_unsigned(request: Request, trigger: Trigger, options: WebhookOptions) -> None:
    """Meta's challenge, and Slack's probe of a slash command's certificate."""
    if options.auth == "slack" and ("ssl_check", "1") in await _short_form(request):
        raise Handshake
    if options.auth == "meta" and request.method == "GET" and (query := dict(request.query)).get("hub.mode"):
        expected = options.verify_token or secret_of(trigger, "secret")["value"]
        if not hmac.compare_digest(query.get("hub.verify_token", "").encode(), expected.encode()):
            raise Problem(403, "hub.verify_token is wrong or missing")
        raise Handshake(query.get("hub.challenge", ""))


def answer_slack_challenge(data: Json) -> None:
    match data:
        case {"type": "url_verification", "challenge": str(challenge)}:
            raise Handshake(challenge)


def cloudevents_consent(request: Request, methods: Sequence[str]) -> Headers:
    """For OPTIONS. Any origin is welcome to try, since `auth` decides about each event."""
    if "POST" in methods and (origin := request.headers.get(b"webhook-request-origin")):
        return [(b"webhook-allowed-origin", origin), (b"webhook-allowed-rate", b"*")]
    return []


async def _short_form(request: Request) -> list[tuple[str, str]]:
    """The caller has proved nothing yet, so a long or packed body is left unread."""
    if request.method == "GET":
        return request.query
    is_short = 0 < int(request.headers.get(b"content-length", 0)) <= _MAX_SSL_CHECK_BYTES
    if is_short and parse_content_type(request.header(b"content-type"))[0] == FORM:
        return parse_form(await request.raw_body(), None, "the form")
    return []
