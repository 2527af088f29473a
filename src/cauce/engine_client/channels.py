"""A gRPC channel to each engine that owns a partition."""

import asyncio

import grpc

from cauce.engine_client.directory import Directory
from cauce.service.rpc import channel
from cauce.service.rpc.options import Options, pings
from cauce.service.settings import ServiceSettings

_LINGER_S = 60
"""Long enough for the calls to a former owner to end."""
_CALLERS_PINGS = pings(every_ms=250, answered_within_ms=1_250)
"""About as long as a takeover. Giving up sooner would leave commands in doubt and gain nothing."""
PEERS_PINGS = pings(every_ms=250, answered_within_ms=500) | {"grpc.keepalive_permit_without_calls": 1}


class Channels:
    def __init__(self, settings: ServiceSettings, directory: Directory, pings: Options = _CALLERS_PINGS) -> None:
        self._pings = pings
        self._settings = settings
        self._directory = directory
        self._open: dict[str, grpc.aio.Channel] = {}

    def connected_to(self, address: str) -> grpc.aio.Channel | None:
        """None while it connects. A call would wait out an attempt on a frozen engine, and miss its successor."""
        opened = self._to(address)
        return opened if opened.get_state(try_to_connect=True) is grpc.ChannelConnectivity.READY else None

    async def reached(self, address: str) -> None:
        await self._to(address).channel_ready()

    async def lost(self, address: str) -> None:
        await self._to(address).wait_for_state_change(grpc.ChannelConnectivity.READY)

    async def run(self) -> None:
        """Closes the channels of engines that have gone, and all of them when cancelled."""
        try:
            while True:
                unused = self._unused()
                await asyncio.sleep(_LINGER_S)
                for address in unused & self._unused():
                    await self._open.pop(address).close(None)
        finally:
            for opened in self._open.values():
                await opened.close(None)

    def _to(self, address: str) -> grpc.aio.Channel:
        if (opened := self._open.get(address)) is None:
            opened = self._open[address] = channel(self._settings, address, self._pings)
        return opened

    def _unused(self) -> set[str]:
        return self._open.keys() - self._directory.addresses.values()
