"""Hands a mail to an SMTP server."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress

import aiosmtplib

from cauce.effects.confinement import is_confined, permitted_addresses
from cauce.effects.files import is_stored
from cauce.effects.lookup import require_credential
from cauce.effects.mail.addresses import ascii_domain
from cauce.effects.mail.message import Mail, build_mail
from cauce.effects.mail.submission import Submission
from cauce.effects.network import network_policy
from cauce.effects.stored import Loader
from cauce.effects.threads import off_loop
from cauce.effects.tls import Tls, tls_context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_GOODBYE_TIMEOUT_S = 1
_SMALL_BYTES = 4_000


async def deliver(request: Json, context: EffectContext) -> Json:
    try:
        server = await _find_server(request["credential"], context)
        loader, given = Loader(context), request.get("attachments", ())
        loaded = {at: await loader.load(each, "attachments") for at, each in enumerate(given) if is_stored(each)}
        small = not loaded and len(dumps(request)) <= _SMALL_BYTES
        request = request | {"attachments": [loaded.get(at, each) for at, each in enumerate(given)]}
        mail = await off_loop(build_mail, request, server.get("from"), context.idempotency_key, small=small)
    except NodeError as error:
        error.refused = True
        raise
    submission = Submission(mail)
    try:
        async with _session(server, context) as client:
            await submission.send(client)
    except (aiosmtplib.SMTPException, OSError, ValueError) as error:
        failure = _failure(error, server["host"])
        if submission.accepted:
            raise _partly_sent(submission, mail, failure.message) from None
        failure.refused = not submission.in_doubt
        raise failure from None
    if not submission.accepted:
        raise _all_refused(submission, server["host"])
    if submission.refused:
        raise _partly_sent(submission, mail)
    return {"messageId": mail.message_id}


async def _find_server(name: str, context: EffectContext) -> Mapping[str, Json]:
    fallback = (await context.shared(network_policy)).fallback_smtp
    if fallback and name == "smtp" and await context.credential(name) is None:
        host, _, port = fallback.rpartition(":")
        return {"host": host, "port": int(port), "security": "none", "from": "cauce@localhost"}
    return await require_credential(context, name, ("smtp",), ErrorType.MAIL_ERROR)


async def log_in(server: Mapping[str, Json], context: EffectContext) -> None:
    try:
        async with _session(server, context):
            pass
    except (aiosmtplib.SMTPException, OSError, ValueError) as error:
        raise _failure(error, server["host"]) from None


@asynccontextmanager
async def _session(server: Mapping[str, Json], context: EffectContext) -> AsyncIterator[aiosmtplib.SMTP]:
    security = server.get("security") or ("tls" if server.get("port") == _PORTS["tls"] else "starttls")
    host, port = ascii_domain(server["host"]), server.get("port", _PORTS[security])
    tls = await tls_context(Tls.of(server), ssl.create_default_context, context)
    checked = await _connect_within_networks(host, port, context) if is_confined() else None
    client = aiosmtplib.SMTP(
        hostname=host,
        port=None if checked else port,
        sock=checked,
        username=server.get("username") or None,
        password=server.get("password"),
        use_tls=security == "tls",
        start_tls=security == "starttls",
        tls_context=tls,
        timeout=None,  # The node's timeout covers the whole exchange.
    )
    try:
        await client.connect()
        yield client
        # The mail is accepted by now, and a failed goodbye must not cause a second one.
        with suppress(aiosmtplib.SMTPException, OSError):
            await client.quit(timeout=_GOODBYE_TIMEOUT_S)
    finally:
        client.close()


async def _connect_within_networks(host: str, port: int, context: EffectContext) -> socket.socket:
    failure = OSError()
    for address in await permitted_addresses(host, context, ErrorType.MAIL_ERROR):
        try:
            with ExitStack() as unless_connected:
                opened = unless_connected.enter_context(
                    socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
                )
                opened.setblocking(False)
                await asyncio.get_running_loop().sock_connect(opened, (address, port))
                unless_connected.pop_all()
                return opened
        except OSError as error:
            failure = error
    raise failure


def _answers(submission: Submission) -> dict[str, str]:
    return {address: f"{answer.code} {answer.message}" for address, answer in submission.refused.items()}


def _partly_sent(submission: Submission, mail: Mail, cut_off_by: str = "") -> NodeError:
    """Not retried, since the others would get the mail again."""
    answers, settled = _answers(submission), {*submission.accepted, *submission.in_doubt}
    refused = {address: answers.get(address, cut_off_by) for address in mail.recipients if address not in settled}
    details: dict[str, Json] = {"refused": refused, "accepted": submission.accepted}
    losses = [f"not to {', '.join(refused)}"] if refused else []
    if submission.in_doubt:
        details["unknown"] = submission.in_doubt
        losses.append(f"perhaps not to {', '.join(submission.in_doubt)}")
    cause = f"{cut_off_by}; " if cut_off_by else ""
    return NodeError(ErrorType.MAIL_ERROR, f"{cause}the mail was sent, but {' and '.join(losses)}", details)


def _all_refused(submission: Submission, host: str) -> NodeError:
    answers = _answers(submission)
    message = f"{host} refused every recipient: " + "; ".join(f"{who}: {why}" for who, why in answers.items())
    retryable = any(answer.code < 500 for answer in submission.refused.values())
    return NodeError(ErrorType.MAIL_ERROR, message, {"refused": answers}, retryable=retryable, refused=True)


def _failure(error: Exception, host: str) -> NodeError:
    """SMTP's 4xx answers may pass, and its 5xx answers are final."""
    if isinstance(error, aiosmtplib.SMTPResponseException):
        message = f"{host} answered {error.code} {error.message}"
        return NodeError(ErrorType.MAIL_ERROR, message, {"status": error.code}, retryable=error.code < 500)
    untrusted = any(isinstance(each, ssl.SSLCertVerificationError) for each in (error, error.__cause__))
    retryable = isinstance(error, OSError) and not untrusted
    return NodeError(ErrorType.MAIL_ERROR, f"cannot send through {host}: {error}", retryable=retryable)
