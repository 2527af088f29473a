"""`cauce dev` from start to finish."""

import asyncio
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from cauce.dev import layout
from cauce.dev.banner import banner
from cauce.dev.child import Child
from cauce.dev.data_dir import DataDir, claim_data_dir
from cauce.dev.mail import catch_mail
from cauce.dev.options import DevOptions
from cauce.dev.orphans import end_orphans
from cauce.dev.ports import HOST, reserve_port
from cauce.dev.postgres import PrivatePostgres
from cauce.dev.supervisor import Supervisor
from cauce.dev.watch import WorkflowFiles
from cauce.service.errors import StartupError
from cauce.service.logs import configure_logging

log = logging.getLogger(__name__)

# After a crash, Postgres refuses to start until the last of its old backends has noticed and gone.
_POSTGRES_ATTEMPTS = 10
_SLOW_START_S = 30


def run_dev(options: DevOptions) -> None:
    configure_logging("dev", "info", "text")
    with claim_data_dir(options.data) as data, ExitStack() as held:
        end_orphans(data)
        _claim_port(held, options.port, "--port")
        _claim_port(held, options.grpc_port, "--grpc-port")
        database = options.database_url or layout.private_postgres(data, held)
        asyncio.run(_Dev(options, data, database, held).run())


def _claim_port(held: ExitStack, port: int, flag: str) -> None:
    try:
        reserve_port(held, port)
    except OSError as error:
        raise StartupError(f"cannot use port {port} ({error.strerror}): choose another with {flag}") from None


class _Dev:
    def __init__(self, options: DevOptions, data: DataDir, database: PrivatePostgres | str, held: ExitStack) -> None:
        self._options = options
        self._data = data
        self._held = held
        self._postgres = None if isinstance(database, str) else database
        self._database_url = database if isinstance(database, str) else database.url
        self._supervisor = Supervisor(data, self._database_url)
        self._files = WorkflowFiles(options.files, options.url, data)

    async def run(self) -> None:
        serving = asyncio.create_task(self._serve())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        await asyncio.wait([serving])
        log.info("stopping")
        await self._supervisor.stop()
        if not serving.cancelled():
            serving.result()

    async def _serve(self) -> None:
        if self._postgres:
            await self._start_postgres(self._postgres)
        mail = self._held.enter_context(closing(await catch_mail(self._data.mail)))
        smtp = f"{HOST}:{mail.sockets[0].getsockname()[1]}"
        services = layout.service_children(self._options, self._data, self._database_url, smtp, self._held)
        self._supervisor.start(services)
        # Deploying begins now, so that the workflows are there by the time /readyz says so.
        deploying = asyncio.create_task(self._files.deploy_changes())
        try:
            await self._until(lambda: self._services_ready(services), "the services")
            print(banner(self._options, self._data, await deploying), flush=True)
        finally:
            deploying.cancel()
        await asyncio.gather(self._files.watch(), self._supervisor.watch())

    async def _start_postgres(self, postgres: PrivatePostgres) -> None:
        child = layout.postgres_child(postgres, self._data, self._held)
        self._supervisor.start([child])

        async def ready() -> bool:
            if child.failures >= _POSTGRES_ATTEMPTS:
                raise StartupError(f"Postgres does not start: see {self._data.postgres_log}")
            return child.pid is not None and postgres.is_ready(child.pid)

        await self._until(ready, "Postgres")

    async def _services_ready(self, services: Sequence[Child]) -> bool:
        for service in services:
            if service.failures:
                raise StartupError(f"the {service.name} service does not start, for the reason above")
        return await asyncio.to_thread(_gateway_is_ready, self._options.port)

    async def _until(self, ready: Callable[[], Awaitable[bool]], subject: str) -> None:
        remark_at = time.monotonic() + _SLOW_START_S
        while not await ready():
            self._supervisor.check()
            if time.monotonic() > remark_at:
                log.warning("still waiting for %s", subject)
                remark_at += _SLOW_START_S
            await asyncio.sleep(0.05)


def _gateway_is_ready(port: int) -> bool:
    try:
        with closing(HTTPConnection(HOST, port, timeout=2)) as gateway:
            gateway.request("GET", "/readyz")
            return gateway.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False
