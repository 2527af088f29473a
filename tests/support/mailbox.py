"""An SMTP server on loopback that keeps what it is sent.

with Mailbox() as mailbox:
    ...  # store `mailbox.credential` under the name "smtp", then read `mailbox.messages`
"""

import asyncio
import email
import email.policy
import threading

from aiosmtpd.smtp import SMTP, AuthResult


class Mailbox:
    def __init__(self, security="none", tls=None, login=None):
        """`tls` is a server's SSLContext, and `login` the user name and password to demand."""
        self.messages = []
        self.envelopes = []
        self.refusals = {}
        """SMTP answers by recipient, such as "550 no such user"."""
        self.most_recipients = None
        self.too_many = "452 4.5.3 Too many recipients"
        self.endings = []
        """What to answer to each coming mail, where None drops the connection. After these, it is accepted."""
        self.utf8 = False
        self._security, self._tls, self._login = security, tls, login

    @property
    def credential(self):
        fields = {"type": "smtp", "host": "127.0.0.1", "port": self.port, "security": self._security}
        if self._login:
            fields["username"], fields["password"] = self._login
        return fields | {"from": "cauce@example.test"}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        tls = self._tls if self._security == "tls" else None
        self._server = self._call(self._loop.create_server(self._session, "127.0.0.1", 0, ssl=tls))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if len(envelope.rcpt_tos) == self.most_recipients:
            return self.too_many
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        if (answer := self.endings.pop(0) if self.endings else "250 OK") is None:
            server.transport.abort()
        return answer

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _stop(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    def _session(self):
        starttls = self._security == "starttls"
        return SMTP(
            self,
            hostname="mailbox.test",
            enable_SMTPUTF8=self.utf8,
            tls_context=self._tls if starttls else None,
            require_starttls=starttls,
            authenticator=self._authenticate,
            auth_required=self._login is not None,
            auth_require_tls=starttls,
        )

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == self._login, handled=False)
