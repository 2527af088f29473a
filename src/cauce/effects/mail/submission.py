"""One mail's way through a connection, in as many transactions as the server's limit on recipients makes it take."""

from collections import deque

from aiosmtplib import SMTP, SMTPDataError, SMTPNotSupported, SMTPRecipientRefused, SMTPResponseException, SMTPStatus

from cauce.effects.mail.message import Mail

_TOO_MANY_RECIPIENTS = (452, 552)
"""Old servers answer 552 (RFC 5321, 4.5.3.1.10)."""


class Submission:
    """Whatever ends it, its fields tell what became of each recipient."""

    def __init__(self, mail: Mail) -> None:
        self._mail = mail
        self._encoding = "utf-8" if mail.needs_utf8 else "ascii"
        self._waiting = deque(mail.recipients)
        self.accepted: list[str] = []
        self.refused: dict[str, SMTPResponseException] = {}
        self.in_doubt: list[str] = []
        """The mail was written for them, and the server has not answered."""

    async def send(self, client: SMTP) -> None:
        await _greet(client)
        if self._mail.needs_utf8 and not client.supports_extension("smtputf8"):
            raise SMTPNotSupported("an address has letters beyond ASCII before its @, and the server lacks SMTPUTF8")
        options = ["SMTPUTF8"] if self._mail.needs_utf8 else []
        if self._mail.needs_utf8 and client.supports_extension("8bitmime"):
            options.append("BODY=8BITMIME")
        if client.supports_extension("size"):
            options.append(f"SIZE={len(self._mail.content)}")
        while self._waiting:
            await client.mail(self._mail.sender, options=options, encoding=self._encoding)
            if batch := await self._name_recipients(client):
                await self._write(client, batch)

    async def _name_recipients(self, client: SMTP) -> list[str]:
        batch: list[str] = []
        while self._waiting:
            try:
                await client.rcpt(recipient := self._waiting[0], encoding=self._encoding)
                batch.append(recipient)
            except SMTPRecipientRefused as refusal:
                if refusal.code == SMTPStatus.domain_unavailable:  # It is closing the connection.
                    raise
                # If the trouble is this mailbox instead, it shows when it comes first in the next transaction.
                if batch and (refusal.code in _TOO_MANY_RECIPIENTS or refusal.message.startswith(("4.5.3", "5.5.3"))):
                    break
                self.refused[recipient] = refusal
            self._waiting.popleft()
        return batch

    async def _write(self, client: SMTP, batch: list[str]) -> None:
        """The client's own `data` runs two patterns over the whole mail, during which the loop would stand still."""
        answer = await client.execute_command(b"DATA")
        if answer.code == SMTPStatus.start_input and client.protocol:
            self.in_doubt = batch
            client.protocol.write(self._mail.content.replace(b"\n.", b"\n.."))
            answer = await client.execute_command(b".")
            if answer.code == SMTPStatus.completed:
                self.accepted, self.in_doubt = self.accepted + batch, []
                return
            if answer.code >= SMTPStatus.domain_unavailable:
                self.in_doubt = []
        raise SMTPDataError(answer.code, answer.message)


async def _greet(client: SMTP) -> None:
    """Unless logging in has. STARTTLS makes the client forget the server's extensions."""
    if client.is_ehlo_or_helo_needed:
        try:
            await client.ehlo()
        except SMTPResponseException:
            if not client.is_connected:
                raise
            await client.helo()
