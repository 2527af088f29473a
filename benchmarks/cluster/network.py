"""A network of the rig's own: a namespace for each process, joined by a bridge in a further one, where the rig runs.

Nothing is changed outside these. They have no names, so the kernel removes each with the last process that holds it.
"""

import asyncio
import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

from cauce.dev.ports import HOST

_CLONE_NEWNET = 0x40000000
_OWN_NAMESPACE = Path("/proc/thread-self/ns/net")
_SUBNET = "10.77.0"


@dataclass(frozen=True)
class Host:
    address: str = HOST
    namespace: int | None = None
    """A file descriptor. None is wherever the caller is."""

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Moves this thread there, with the sockets that it opens and the processes that it starts."""
        if self.namespace is None:
            yield
            return
        with _returning():
            _call_libc("setns", self.namespace, _CLONE_NEWNET)
            yield

    def run(self, *command: str, script: str) -> None:
        with self.entered():
            result = subprocess.run(command, input=script, capture_output=True, text=True)
        if result.returncode:
            raise OSError(f"{command[0]}: {result.stderr.strip()}")


class Network:
    def __init__(self, held: ExitStack) -> None:
        self._held = held
        self._numbers = count(1)
        self._tables = count(1)
        self.outside = self._new_host()
        """Where callers and the mock are."""
        _ip(self.outside, "link add name hub type bridge", *_bring_up("hub", self.outside))

    def add_host(self) -> Host:
        host = self._new_host()
        port, far_end = f"port{host.namespace}", f"/proc/{os.getpid()}/fd/{host.namespace}"
        pair = f"link add name {port} type veth peer name eth0 netns {far_end}"
        _ip(self.outside, pair, f"link set dev {port} master hub up")
        _ip(host, *_bring_up("eth0", host))
        return host

    @asynccontextmanager
    async def dropping(self, routes: Iterable[tuple[Host, Host]], percent: int = 100) -> AsyncIterator[None]:
        """Lose packets from the first of each pair to the second, without telling either."""
        table = f"table bridge fault{next(self._tables)}"
        await asyncio.to_thread(self._filter, _dropping_rules(table, routes, percent))
        yield
        await asyncio.to_thread(self._filter, f"delete {table}")

    def _filter(self, rules: str) -> None:
        self.outside.run("nft", "--file", "-", script=rules)

    def _new_host(self) -> Host:
        with _returning():
            _call_libc("unshare", _CLONE_NEWNET)
            namespace = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        self._held.callback(os.close, namespace)
        return Host(f"{_SUBNET}.{next(self._numbers)}", namespace)


@cache
def obstacle() -> str | None:
    """Why this machine cannot make such a network, if it cannot."""
    if sys.platform != "linux" or os.geteuid():
        return "they need root on Linux"
    if not (shutil.which("ip") and shutil.which("nft")):
        return "they need iproute2 and nftables"
    try:
        with ExitStack() as held:
            network = Network(held)
            rules = _dropping_rules("table bridge trial", [(network.outside, network.add_host())], 50)
            network.outside.run("nft", "--file", "-", script=rules)
    except OSError as error:
        return f"this kernel refuses: {error}"
    return None


def _dropping_rules(table: str, routes: Iterable[tuple[Host, Host]], percent: int) -> str:
    pairs = ", ".join(f"{source.address} . {target.address}" for source, target in routes)
    chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
    rule = f"ip saddr . ip daddr {{ {pairs} }} {chance} drop"
    # What is for the bridge's own address passes the first hook, and all else the second.
    hooks = ("input", "postrouting")
    chains = "".join(f"chain at_{hook} {{ type filter hook {hook} priority 0; {rule}; }}\n" for hook in hooks)
    return f"{table} {{\n{chains}}}\n"


def _bring_up(link: str, host: Host) -> list[str]:
    return [f"address add {host.address}/24 dev {link}", f"link set dev {link} up", "link set dev lo up"]


def _ip(host: Host, *commands: str) -> None:
    host.run("ip", "-batch", "-", script="\n".join(commands))


@contextmanager
def _returning() -> Iterator[None]:
    with _OWN_NAMESPACE.open("rb") as origin:
        try:
            yield
        finally:
            _call_libc("setns", origin.fileno(), _CLONE_NEWNET)


def _call_libc(function: str, *arguments: int) -> None:
    """`os` has these only from Python 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")
