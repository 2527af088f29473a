"""A cluster on one machine, set up as for production: tokens, probes, replicas, and Postgres with fsync on."""

import asyncio
import os
import secrets
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psycopg

from benchmarks.cluster import network
from benchmarks.cluster.clocks import NativeClock, PythonClock, libfaketime
from benchmarks.cluster.network import Host, Network
from benchmarks.cluster.process import Process
from cauce.credentials.keyring import Keyring
from cauce.dev.ports import reserve_port
from cauce.dev.postgres import PrivatePostgres
from cauce.dev.postgres_programs import unprivileged
from cauce.engine_client.remote import RemoteEngines
from cauce.journal_client.remote import RemoteJournal
from cauce.service.settings import ServiceSettings

DEFAULT = "default"

_API_TIMEOUT = aiohttp.ClientTimeout(total=60)
_PROBE_TIMEOUT = aiohttp.ClientTimeout(total=2)
_POLL_S = 0.1
_RECOVERY_S = 120


@dataclass(frozen=True)
class Shape:
    partitions: int = 4
    engines: int = 2
    journals: int = 1
    gateways: int = 1
    histories: int = 1
    schedulers: int = 0
    apart: bool = False
    """Each process has a network address and a clock of its own, as far as this machine allows."""


class Cluster:
    def __init__(self, shape: Shape, home: Path, held: ExitStack, http: aiohttp.ClientSession) -> None:
        self.shape = shape
        self.http = http
        self.processes: list[Process] = []
        self.network = Network(held) if shape.apart and not network.obstacle() else None
        self.outside = self.network.outside if self.network else Host()
        held.enter_context(self.outside.entered())
        self._home = home
        self._held = held
        self._hosts: dict[str, Host] = {}
        self._token = secrets.token_hex()
        self._keys = Keyring.generate()
        self._journals = ",".join(self._address() for _ in range(shape.journals))
        self._histories = ",".join(self._address() for _ in range(shape.histories))
        self._database_url = self._add_postgres()
        for service, addresses in (("journal", self._journals), ("history", self._histories)):
            for address in addresses.split(","):
                self._add(service, address, listen=address, database_url=self._database_url)
        mock = self.outside.address
        for address in (self._address() for _ in range(shape.engines)):
            self._add("engine", address, listen=address, partitions=shape.partitions, allowed_networks=mock)
        for address in (self._address() for _ in range(shape.schedulers)):
            self._add("scheduler", address, listen=address)
        for host in (self._new_host() for _ in range(shape.gateways)):
            address = self._address(host)
            self._add("gateway", address, listen=self._address(host), http_listen=address, admin_token=self._token)

    def all(self, service: str) -> list[Process]:
        return [process for process in self.processes if process.service == service]

    async def api(
        self, method: str, route: str, body: object = None, *, namespace: str = DEFAULT, gateway: str | None = None
    ) -> Any:
        """Through the first gateway by default. A refusal raises `aiohttp.ClientResponseError`."""
        url = f"http://{gateway or self.all('gateway')[0].address}/api/v1{route}"
        headers = {"Authorization": f"Bearer {self._token}", "Cauce-Namespace": namespace}
        content: dict[str, Any] = {"data" if isinstance(body, bytes) else "json": body}
        async with self.http.request(method, url, headers=headers, timeout=_API_TIMEOUT, **content) as got:
            if not got.ok:
                raise aiohttp.ClientResponseError(got.request_info, (), status=got.status, message=await got.text())
            return await got.json()

    async def deploy(self, *workflows: Mapping[str, Any], namespace: str = DEFAULT) -> None:
        for workflow in workflows:
            await self.api("PUT", f"/workflows/{workflow['name']}", workflow, namespace=namespace)

    async def query(self, sql: str) -> list[tuple[Any, ...]]:
        async with await psycopg.AsyncConnection.connect(self._database_url) as connection:
            return await (await connection.execute(sql.encode())).fetchall()

    async def owners(self) -> dict[int, str | None]:
        """The address of each partition's engine."""
        return {each["partition"]: each["address"] for each in (await self.api("GET", "/cluster"))["partitions"]}

    async def until_spread(self) -> None:
        while True:
            owned = Counter((await self.owners()).values())
            shares = [owned[engine.address] for engine in self.all("engine")]
            if sum(shares) == self.shape.partitions and max(shares) - min(shares) <= 1:
                return
            await asyncio.sleep(_POLL_S)

    async def until_serving(self) -> None:
        """After faults, once history has been heard from and the partitions are spread."""
        async with asyncio.timeout(_RECOVERY_S):
            while True:
                with suppress(aiohttp.ClientError):
                    await self.api("GET", "/overview")
                    return await self.until_spread()
                await asyncio.sleep(_POLL_S)

    @asynccontextmanager
    async def engines(self) -> AsyncIterator[RemoteEngines]:
        """The gateway's own way to the engines, which spares the processor the cost of HTTP."""
        settings = ServiceSettings(cluster_token=self._token)
        async with RemoteJournal(settings, self._journals) as journal, RemoteEngines(settings, journal) as engines:
            yield engines

    def _new_host(self) -> Host:
        host = self.network.add_host() if self.network else Host()
        self._hosts[host.address] = host
        return host

    def _address(self, host: Host | None = None) -> str:
        return f"{(host or self._new_host()).address}:{reserve_port(self._held)}"

    def _add_postgres(self) -> str:
        """Its URL."""
        host, port, directory = self._new_host(), reserve_port(self._held), self._home / "postgres"
        postgres, address = PrivatePostgres(directory, port, secrets.token_hex()), f"{host.address}:{port}"
        with (directory / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")

        async def is_ready(pid: int) -> bool:
            return postgres.is_ready(pid)

        library = libfaketime() if self.shape.apart else None
        self.processes.append(
            Process(
                "postgres",
                address,
                [*postgres.command, f"--listen_addresses={host.address}"],
                postgres.environment,
                self._home / "postgres.log",
                is_ready,
                unprivileged(),
                postgres.clear_stale_lock,
                host,
                NativeClock(self._home / "postgres.clock", library) if library else None,
            )
        )
        return postgres.url.replace(postgres.address, address)

    def _add(self, service: str, address: str, **settings: object) -> None:
        host = self._hosts[address.partition(":")[0]]
        probes = self._address(host)
        settings |= {
            "journal": self._journals,
            "history": self._histories,
            "cluster_token": self._token,
            "credential_keys": self._keys,
            "health_listen": probes,
        }

        async def is_ready(_: int) -> bool:
            try:
                async with self.http.get(f"http://{probes}/readyz", timeout=_PROBE_TIMEOUT) as got:
                    return got.ok
            except (aiohttp.ClientError, TimeoutError):
                return False

        environment = os.environ | {f"CAUCE_{name.upper()}": str(value) for name, value in settings.items()}
        command = [sys.executable, "-P", "-m", "cauce.service", service]
        log = self._home / f"{service}-{len(self.all(service)) + 1}.log"
        clock = PythonClock(log.with_suffix(".clock")) if self.shape.apart else None
        self.processes.append(Process(service, address, command, environment, log, is_ready, host=host, clock=clock))


@asynccontextmanager
async def running_cluster(shape: Shape) -> AsyncIterator[Cluster]:
    """If the block raises, the logs are kept, and the error says where."""
    home = Path(tempfile.mkdtemp(prefix="cauce-cluster-"))
    home.chmod(0o711)  # for Postgres's user, when this runs as root
    with ExitStack() as held:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            cluster = Cluster(shape, home, held, http)
            postgres, *services = cluster.processes
            try:
                await postgres.start()
                async with asyncio.TaskGroup() as tasks:
                    for service in services:
                        tasks.create_task(service.start())
                await cluster.until_spread()
                yield cluster
                for process in cluster.processes:
                    process.check_alive()
            except BaseException as error:
                error.add_note(f"The logs are in {home}")
                raise
            finally:
                await asyncio.gather(*(service.kill() for service in services))
                postgres.thaw()
                await postgres.stop(signal.SIGQUIT)  # SIGKILL would leak its shared memory
                shutil.rmtree(home / "postgres")
    shutil.rmtree(home)
