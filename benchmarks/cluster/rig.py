"""A cluster on loopback, set up as for production: tokens, probes, replicas, and Postgres with fsync on."""

import asyncio
import os
import secrets
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psycopg

from benchmarks.cluster.process import Process
from cauce.credentials.keyring import Keyring
from cauce.dev.ports import HOST, reserve_port
from cauce.dev.postgres import PrivatePostgres
from cauce.dev.postgres_programs import unprivileged
from cauce.engine_client.remote import RemoteEngines
from cauce.journal_client.remote import RemoteJournal
from cauce.service.settings import ServiceSettings

_PROBE_TIMEOUT = aiohttp.ClientTimeout(total=2)
_POLL_S = 0.1


@dataclass(frozen=True)
class Shape:
    partitions: int = 4
    engines: int = 2
    journals: int = 1
    gateways: int = 1
    histories: int = 1
    schedulers: int = 0


class Cluster:
    def __init__(self, shape: Shape, home: Path, ports: ExitStack, http: aiohttp.ClientSession) -> None:
        self.shape = shape
        self.http = http
        self.processes: list[Process] = []
        self._home = home
        self._ports = ports
        self._token = secrets.token_hex()
        self._keys = Keyring.generate()
        self._postgres = PrivatePostgres(home / "postgres", reserve_port(ports), secrets.token_hex())
        self._journals = ",".join(self._address() for _ in range(shape.journals))
        self._histories = ",".join(self._address() for _ in range(shape.histories))
        self._add_postgres()
        for service, addresses in (("journal", self._journals), ("history", self._histories)):
            for address in addresses.split(","):
                self._add(service, address, listen=address, database_url=self._postgres.url)
        for address in (self._address() for _ in range(shape.engines)):
            self._add("engine", address, listen=address, partitions=shape.partitions, allowed_networks=HOST)
        for address in (self._address() for _ in range(shape.schedulers)):
            self._add("scheduler", address, listen=address)
        for address in (self._address() for _ in range(shape.gateways)):
            self._add("gateway", address, listen=self._address(), http_listen=address, admin_token=self._token)

    def all(self, service: str) -> list[Process]:
        return [process for process in self.processes if process.service == service]

    async def api(self, method: str, route: str, body: object = None) -> Any:
        """Through the first gateway. A refusal raises `aiohttp.ClientResponseError`."""
        url = f"http://{self.all('gateway')[0].address}/api/v1{route}"
        async with self.http.request(method, url, json=body, headers={"Authorization": f"Bearer {self._token}"}) as got:
            got.raise_for_status()
            return await got.json()

    async def deploy(self, *workflows: Mapping[str, Any]) -> None:
        for workflow in workflows:
            await self.api("PUT", f"/workflows/{workflow['name']}", workflow)

    async def query(self, sql: str) -> list[tuple[Any, ...]]:
        async with await psycopg.AsyncConnection.connect(self._postgres.url) as connection:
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

    @asynccontextmanager
    async def engines(self) -> AsyncIterator[RemoteEngines]:
        """The gateway's own way to the engines, which spares the processor the cost of HTTP."""
        settings = ServiceSettings.model_validate({"cluster_token": self._token})
        async with RemoteJournal(settings, self._journals) as journal, RemoteEngines(settings, journal) as engines:
            yield engines

    def _address(self) -> str:
        return f"{HOST}:{reserve_port(self._ports)}"

    def _add_postgres(self) -> None:
        postgres = self._postgres

        async def is_ready(pid: int) -> bool:
            return postgres.is_ready(pid)

        self.processes.append(
            Process(
                "postgres",
                postgres.address,
                postgres.command,
                postgres.environment,
                self._home / "postgres.log",
                is_ready,
                unprivileged(),
                postgres.clear_stale_lock,
            )
        )

    def _add(self, service: str, address: str, **settings: object) -> None:
        probes = self._address()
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
        self.processes.append(Process(service, address, command, environment, log, is_ready))


@asynccontextmanager
async def running_cluster(shape: Shape) -> AsyncIterator[Cluster]:
    """If the block raises, the logs are kept, and the error says where."""
    home = Path(tempfile.mkdtemp(prefix="cauce-cluster-"))
    home.chmod(0o711)  # for Postgres's user, when this runs as root
    with ExitStack() as ports:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            cluster = Cluster(shape, home, ports, http)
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
