"""One service as a process, from its flags to its exit code."""

import asyncio
import gc
import importlib
import logging
import os
import resource
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack

import uvloop

from cauce.service.errors import StartupError
from cauce.service.lifecycle import Lifecycle
from cauce.service.logs import configure_logging
from cauce.service.settings import ServiceSettings
from cauce.service.terminal import printable
from cauce.service.variables import parse_flags

log = logging.getLogger(__name__)

Serve = Callable[[ServiceSettings, Lifecycle], Awaitable[None]]

# Nearly all garbage here is freed by reference counts, so frequent collections would only rescan live state.
GC_THRESHOLDS = (50_000, 20, 100)
_REUSED_BUFFER_BYTES = 4 << 20


def run_service(name: str, flags: Sequence[str]) -> int:
    """Run `cauce.<name>.main`, which has a class `Settings` and a coroutine `serve(settings, lifecycle)`."""
    # gRPC's core logs to stderr in a format of its own, and each failure also reaches us as a status.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    gc.set_threshold(*GC_THRESHOLDS)
    allow_all_open_files()
    reuse_large_buffers()
    service = importlib.import_module(f"cauce.{name}.main")
    exit_code = 0
    try:
        settings = service.Settings.read(parse_flags(service.Settings, f"cauce serve {name}", flags))
        configure_logging(name, settings.log_level, settings.log_format)
        gc.collect()
        gc.freeze()
        uvloop.run(_serve(service.serve, settings))
    except* StartupError as mistakes:
        print(printable(f"cauce {name}: {_first(mistakes)}"), file=sys.stderr)
        exit_code = 2
    except* Exception:
        log.exception("stopped by an unexpected error")
        exit_code = 1
    return exit_code


def allow_all_open_files() -> None:
    """Each request in hand is a socket, and the usual soft limit of 1,024 is far below what a service admits."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))


def reuse_large_buffers() -> None:
    """Otherwise each large batch faults in fresh pages, which costs more than encoding it.

    glibc keeps free memory up to twice the largest block that it has seen freed; see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(_REUSED_BUFFER_BYTES)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _serve(serve: Serve, settings: ServiceSettings) -> None:
    lifecycle = Lifecycle()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lifecycle.stopping.set)
    async with AsyncExitStack() as stack:
        if settings.health_listen:
            from cauce.service.probes import probe_server  # only those who ask for it pay aiohttp's memory

            await stack.enter_async_context(probe_server(settings.health_listen, lifecycle))
        await serve(settings, lifecycle)
