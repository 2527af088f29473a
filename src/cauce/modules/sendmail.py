"""The `sendmail` node."""

from typing import Annotated, Self

import msgspec
from pydantic import AfterValidator, Field, model_validator

from cauce.effects.files import one_line
from cauce.effects.loading import preload
from cauce.effects.mail.addresses import parse_addresses
from cauce.effects.mail.rendering import render_addresses
from cauce.workflow.actions import Effect
from cauce.workflow.config import CredentialName, Mistakes, NodeConfig, Templated, TemplatedText
from cauce.workflow.context import Context
from cauce.workflow.errors import NodeError
from cauce.workflow.marks import Takes
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.templates import Escape, Template
from cauce.workflow.values import Json, dumps


def _check_constant(template: Template) -> Template:
    if template.is_constant:
        try:
            parse_addresses(template.source, "")
        except NodeError as error:
            raise ValueError(error.message.removeprefix(": ")) from None
    return template


Addresses = Annotated[Templated, AfterValidator(_check_constant)]


class SendmailConfig(NodeConfig):
    """Sends a mail by SMTP, and passes its input on.

    A failed connection and a 4xx answer are retried, with the same Message-ID. A server that limits the recipients of
    a mail gets it once for each batch. If some get the mail and others do not, the node fails without a retry, and
    `details` has `accepted`, `refused` and, if the connection was lost before an answer, `unknown`.

    Domains may be in any script. Other letters than ASCII's before the `@` need a server with SMTPUTF8. An address
    field holds up to 20,000 characters.

    A template that stands alone in an address field may give several addresses. In `{{name}} <{{email}}>`, the name is
    quoted and the address must be exactly one, so write `<{{email}}>` for an address that a stranger typed.
    """

    to: Addresses | None = Field(default=None, description="Recipients: a list, or text with commas between them.")
    cc: Addresses | None = Field(default=None, description="Recipients of a copy.")
    bcc: Addresses | None = Field(default=None, description="Recipients whom the others do not see.")
    sender: Addresses | None = Field(default=None, alias="from", description="The sender, if not the credential's.")
    reply_to: Addresses | None = Field(default=None, description="Where answers go.")
    subject: TemplatedText | None = Field(default=None, description="One line of text.")
    body: TemplatedText | None = Field(
        default=None, description="The plain text. With neither this nor `html`, it is the input as JSON."
    )
    html: TemplatedText | None = Field(
        default=None, description="The HTML version. Its templates are escaped, unless inside `raw()`."
    )
    attachments: Templated | None = Field(
        default=None,
        description="A file, or a list of files. A type keeps its parameters, as in `text/calendar; method=REQUEST`.",
    )
    credential: Annotated[CredentialName, Takes.only("smtp")] = Field(
        default="smtp", description="A credential of the type `smtp`. If `smtp` is missing, `cauce dev` keeps the mail."
    )

    @model_validator(mode="after")
    def _has_recipient(self) -> Self:
        if not any(template and template.source for template in (self.to, self.cc, self.bcc)):
            raise Mistakes([(("to",), "expected a recipient in `to`, `cc` or `bcc`")])
        return self


def run(data: Json, config: SendmailConfig, context: Context) -> Result:
    request = _render_addresses(config, context)
    if config.subject:
        request["subject"] = one_line(config.subject.render_text(context).strip(), "subject")
    if config.html:
        request["html"] = config.html.render_text(context, Escape.HTML)
    if config.body:
        request["body"] = config.body.render_text(context)
    elif not config.html:
        request["body"] = msgspec.json.format(dumps(data)).decode()
    if config.attachments and (files := config.attachments.render(context)):
        request["attachments"] = files if isinstance(files, list) else [files]
    return {"data": data, "_action": Effect(request | {"credential": config.credential})}


def _render_addresses(config: SendmailConfig, context: Context) -> dict[str, Json]:
    templates = {"to": config.to, "cc": config.cc, "bcc": config.bcc, "from": config.sender, "replyTo": config.reply_to}
    return {key: render_addresses(template, context, key) for key, template in templates.items() if template}


async def perform(request: Json, context: EffectContext) -> Json:
    await preload("cauce.effects.mail.delivery")
    from cauce.effects.mail.delivery import deliver

    return await deliver(request, context)


MODULE = Module(type="sendmail", config=SendmailConfig, run=run, perform=perform, category="Integrations")
