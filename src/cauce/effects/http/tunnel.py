"""Connects through an outbound proxy, with CONNECT.

The engine resolves the name, checks the addresses and asks for a tunnel to one of those. A proxy that resolved the name
again could be told another address.
"""

import asyncio
import errno
import re
import socket
import ssl
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

from cauce.effects.network import NetworkPolicy, Proxy

_STATUS = re.compile(rb"HTTP/1\.[01] ([0-9]{3})")
_MAX_HEAD_BYTES = 64 * 1024


class TunnelConnector(aiohttp.BaseConnector):
    def __init__(self, proxy: Proxy, policy: NetworkPolicy, tls: ssl.SSLContext, keepalive_s: float) -> None:
        super().__init__(limit=0, keepalive_timeout=keepalive_s)
        self._proxy, self._policy, self._tls = proxy, policy, tls

    async def _create_connection(self, req: aiohttp.ClientRequest, traces: Any, timeout: Any) -> ResponseHandler:
        loop, host, port = asyncio.get_running_loop(), req.url.raw_host or "", req.url.port or 0
        tls = (req.ssl if isinstance(req.ssl, ssl.SSLContext) else self._tls) if req.is_ssl() else None
        try:
            tunnel = await self._open_any(await self._targets(host, port), port)
            name = host.rstrip(".") if tls else None
            return (await loop.create_connection(self._factory, sock=tunnel, ssl=tls, server_hostname=name))[1]
        except ssl.SSLCertVerificationError as error:
            raise aiohttp.ClientConnectorCertificateError(req.connection_key, error) from None
        except OSError as error:
            raise aiohttp.ClientConnectorError(req.connection_key, error) from None

    async def _targets(self, host: str, port: int) -> list[str]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if self._proxy.resolves:
                return [host]
            raise
        addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
        permitted = [each for each in addresses if self._policy.permits(each)]
        # A proxy that is given the name may take any of them.
        if not permitted or (self._proxy.resolves and permitted != addresses):
            raise PermissionError(errno.EACCES, "not a public address")
        return [host] if self._proxy.resolves else permitted

    async def _open_any(self, targets: list[str], port: int) -> socket.socket:
        for target in targets:
            tunnel = await self._dial()
            try:
                status = await self._ask(tunnel, f"[{target}]:{port}" if ":" in target else f"{target}:{port}")
            except BaseException:
                tunnel.close()
                raise
            if 200 <= status < 300:
                return tunnel
            tunnel.close()
        raise OSError(errno.ECONNREFUSED, f"the proxy answered {status} when asked for a tunnel")

    async def _dial(self) -> socket.socket:
        loop, proxy, reason = asyncio.get_running_loop(), self._proxy, ""
        try:
            found = await loop.getaddrinfo(proxy.host, proxy.port, type=socket.SOCK_STREAM)
        except OSError as error:
            found, reason = [], str(error)
        for family, kind, protocol, _, address in found:
            connection = socket.socket(family, kind, protocol)
            connection.setblocking(False)
            try:
                await loop.sock_connect(connection, address)
                return connection
            except BaseException as error:
                connection.close()
                if not isinstance(error, OSError):
                    raise
                reason = str(error)
        raise OSError(errno.ECONNREFUSED, f"the proxy cannot be reached: {reason}")

    async def _ask(self, tunnel: socket.socket, target: str) -> int:
        loop, login = asyncio.get_running_loop(), self._proxy.authorization
        lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *([f"Proxy-Authorization: {login}"] if login else [])]
        await loop.sock_sendall(tunnel, "\r\n".join([*lines, "", ""]).encode())
        head = b""
        # Neither HTTP nor TLS lets the server speak first, so nothing of the tunnel's is read along.
        while b"\r\n\r\n" not in head and len(head) < _MAX_HEAD_BYTES and (more := await loop.sock_recv(tunnel, 4096)):
            head += more
        if not (status := _STATUS.match(head)):
            raise OSError(errno.EPROTO, "the proxy did not answer in HTTP")
        return int(status[1])
