"""Hands a mail to an SMTP server."""

import ssl
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from email.message import EmailMessage

import aiosmtplib

from cauce.effects.lookup import require_credential
from cauce.effects.mail.message import build_message, parse_addresses
from cauce.effects.network import network_policy
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_GOODBYE_TIMEOUT_S = 1


async def deliver(request: Json, context: EffectContext) -> Json:
    server = await _find_server(request["credential"], context)
    senders = parse_addresses(request.get("from") or server.get("from"), "from")
    if len(senders) != 1:
        raise NodeError(ErrorType.MAIL_ERROR, "the mail needs one sender: set `from` on the node or on its credential")
    message = build_message(request, senders[0], context.idempotency_key)
    addresses = (address for key in ("to", "cc", "bcc") for address in parse_addresses(request.get(key), key))
    recipients = list(dict.fromkeys(address.addr_spec for address in addresses))
    if not recipients:
        raise NodeError(ErrorType.MAIL_ERROR, "the mail has no recipient: `to`, `cc` and `bcc` are all empty")
    try:
        refused = await _send(message, senders[0].addr_spec, recipients, server, await context.shared(_tls_context))
    except (aiosmtplib.SMTPException, OSError) as error:
        raise _failure(error, server) from None
    if refused:
        # Not retried, since the others would get the mail again.
        details = {"refused": refused, "accepted": [address for address in recipients if address not in refused]}
        raise NodeError(ErrorType.MAIL_ERROR, f"the mail was sent, but not to {', '.join(refused)}", details)
    return {"messageId": str(message["Message-ID"])}


async def _find_server(name: str, context: EffectContext) -> Mapping[str, Json]:
    fallback = (await context.shared(network_policy)).fallback_smtp
    if fallback and name == "smtp" and await context.credential(name) is None:
        host, _, port = fallback.rpartition(":")
        return {"host": host, "port": int(port), "security": "none", "from": "cauce@localhost"}
    return await require_credential(context, name, ("smtp",), ErrorType.MAIL_ERROR)


def _tls_context() -> AbstractAsyncContextManager[ssl.SSLContext]:
    return nullcontext(ssl.create_default_context())


async def _send(
    message: EmailMessage, sender: str, recipients: Sequence[str], server: Mapping[str, Json], tls: ssl.SSLContext
) -> dict[str, str]:
    """Returns the server's answer for each recipient that it refused."""
    security = server.get("security") or ("tls" if server.get("port") == _PORTS["tls"] else "starttls")
    client = aiosmtplib.SMTP(
        hostname=server["host"],
        port=server.get("port", _PORTS[security]),
        username=server.get("username") or None,
        password=server.get("password"),
        use_tls=security == "tls",
        start_tls=security == "starttls",
        tls_context=tls,
        timeout=None,  # The node's timeout covers the whole exchange.
    )
    try:
        await client.connect()
        refused, _ = await client.send_message(message, sender=sender, recipients=recipients)
        # The mail is accepted by now, and a failed goodbye must not cause a second one.
        with suppress(aiosmtplib.SMTPException, OSError):
            await client.quit(timeout=_GOODBYE_TIMEOUT_S)
    finally:
        client.close()
    return {address: f"{answer.code} {answer.message}" for address, answer in refused.items()}


def _failure(error: Exception, server: Mapping[str, Json]) -> NodeError:
    """SMTP's 4xx answers may pass, and its 5xx answers are final."""
    host = server["host"]
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        refused = {each.recipient: f"{each.code} {each.message}" for each in error.recipients}
        message = f"{host} refused every recipient: " + "; ".join(f"{who}: {why}" for who, why in refused.items())
        retryable = any(each.code < 500 for each in error.recipients)
        return NodeError(ErrorType.MAIL_ERROR, message, {"refused": refused}, retryable=retryable)
    if isinstance(error, aiosmtplib.SMTPResponseException):
        message = f"{host} answered {error.code} {error.message}"
        return NodeError(ErrorType.MAIL_ERROR, message, {"status": error.code}, retryable=error.code < 500)
    untrusted = any(isinstance(each, ssl.SSLCertVerificationError) for each in (error, error.__cause__))
    retryable = isinstance(error, OSError) and not untrusted
    return NodeError(ErrorType.MAIL_ERROR, f"cannot send through {host}: {error}", retryable=retryable)
