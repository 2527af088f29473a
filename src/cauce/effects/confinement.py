"""Keeps databases and mail servers within a namespace's own networks. Without such, a credential may name any host."""

import asyncio
import socket

from cauce.effects.network import OWN_NETWORKS, network_policy
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext


def is_confined() -> bool:
    return OWN_NETWORKS.get() is not None


async def permitted_addresses(host: str, context: EffectContext, error_type: ErrorType) -> list[str]:
    """The caller must connect to one of these, since the name may resolve otherwise a moment later."""
    found = []
    if host and host[0] not in "/@":  # Those are sockets on the engine's own machine.
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise NodeError(error_type, f"cannot find the host {host}", retryable=True, refused=True) from None
    policy = await context.shared(network_policy)
    if addresses := sorted({address for *_, (address, *_) in found if policy.permits(str(address))}, key=str):
        return list(map(str, addresses))
    raise NodeError(error_type, f"{host or 'this machine'} is outside the namespace's allowedNetworks", refused=True)
