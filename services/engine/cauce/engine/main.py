"""The engine service: owns some partitions, turns their commands into events, and runs their effects and timers."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Coroutine
from functools import partial

import grpc
from prometheus_client import REGISTRY

from cauce.credentials.keyring import Keyring
from cauce.effects.network import Proxy
from cauce.effects.runner import EffectRunner
from cauce.engine.effects import real_effects, real_errands, real_provider, real_trials
from cauce.engine.environment import Environment, template_env
from cauce.engine.peers import Peers
from cauce.engine.processor import EngineProcessor
from cauce.engine.rehearsals import RehearsalService
from cauce.engine.sender import GrpcSender
from cauce.engine.service import EngineService
from cauce.engine.settings import Settings
from cauce.engine.telemetry.capacity import watch_capacity
from cauce.engine.telemetry.monitor import Monitor
from cauce.engine.workers.jobs import Executor
from cauce.engine_client.channels import PEERS_PINGS, Channels
from cauce.engine_client.directory import Directory
from cauce.engine_client.key_check import check_keys
from cauce.file_store.api import FILES_LEVEL
from cauce.file_store.remote import RemoteFileStore
from cauce.journal_client.api import Member
from cauce.journal_client.errors import JournalError, JournalUnavailable
from cauce.journal_client.remote import RemoteJournal
from cauce.records.codec import CODEC
from cauce.service.addresses import split_address
from cauce.service.clock import now_ms
from cauce.service.errors import StartupError
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import grpc_server
from cauce.service.rpc.options import BRISK_PINGS
from cauce.service.tracing.setup import open_tracer
from cauce.stream.host import Host
from cauce.stream.levels import ClusterLevel
from cauce.stream.partition import Application
from cauce.v1.engine_pb2_grpc import add_EngineServiceServicer_to_server
from cauce.v1.rehearsal_pb2_grpc import add_RehearsalServiceServicer_to_server

__all__ = ["Settings", "serve"]

log = logging.getLogger(__name__)


async def serve(settings: Settings, lifecycle: Lifecycle) -> None:
    with open_tracer("engine") as tracer:
        monitor = Monitor(tracer, log_node_lines=settings.log_node_lines)
        REGISTRY.register(monitor.metrics)
        environment = Environment(
            env=template_env(os.environ), keyring=_keyring(settings), public_url=settings.public_url, observer=monitor
        )
        await _serve(settings, lifecycle, environment)


async def _serve(settings: Settings, lifecycle: Lifecycle, environment: Environment) -> None:
    member = Member(f"{socket.gethostname()}-{secrets.token_hex(4)}", _advertised(settings))
    async with (
        RemoteJournal(settings, settings.journal, pings=BRISK_PINGS) as journal,
        RemoteFileStore(settings, settings.journal, partial(ClusterLevel(journal).has_reached, FILES_LEVEL)) as files,
        _effect_runner(settings, environment, files) as runner,
    ):
        directory = Directory(journal)
        channels = Channels(settings, directory, PEERS_PINGS)
        sender = GrpcSender(directory, channels)
        executor = Executor(
            real_effects(runner, environment),
            settings.effect_slots,
            settings.effect_bytes,
            real_provider(runner),
            real_trials(runner),
        )
        watch_capacity(executor.capacity)
        application = Application(
            codec=CODEC,
            processors=lambda: [EngineProcessor(environment, executor)],
            journal=journal,
            sender=sender,
            clock=now_ms,
            config=settings.stream_config(),
        )
        sender.host = host = Host(application, member)
        service = EngineService(host)
        lifecycle.ready_when(lambda: host.connected)
        rehearsals = RehearsalService(settings, real_errands(runner, environment, executor.capacity))
        register = partial(_register, service, rehearsals)
        async with grpc_server(settings, lifecycle, register, ["cauce.v1.EngineService", "cauce.v1.RehearsalService"]):
            if await lifecycle.prepare(_join_cluster(journal, settings, environment.keyring)):
                peers = Peers(member, journal, directory, channels, application.config, host.look_again)
                await _serve_partitions(host, [peers.run(), directory.run(), channels.run()], lifecycle)
            service.close()


def _register(engine: EngineService, rehearsal: RehearsalService, server: grpc.aio.Server) -> None:
    add_EngineServiceServicer_to_server(engine, server)
    add_RehearsalServiceServicer_to_server(rehearsal, server)


async def _serve_partitions(host: Host, chores: list[Coroutine[None, None, None]], lifecycle: Lifecycle) -> None:
    async with asyncio.TaskGroup() as tasks:
        helpers = list(map(tasks.create_task, chores))
        hosting = tasks.create_task(host.run())
        await lifecycle.stopping.wait()
        host.leave()
        await hosting
        for helper in helpers:
            helper.cancel()


async def _join_cluster(journal: RemoteJournal, settings: Settings, keyring: Keyring | None) -> None:
    while True:
        await journal.wait_until_reached()
        try:
            await journal.create_cluster(settings.partitions, ["history"])
            break
        except JournalUnavailable as error:
            log.warning("cannot join the cluster yet: %s", error)
        except JournalError as error:
            raise StartupError(
                f"cannot join the cluster with CAUCE_PARTITIONS={settings.partitions}: {error}"
            ) from None
    if not settings.ignore_lost_keys:
        await check_keys(journal, keyring)


def _advertised(settings: Settings) -> str:
    address = settings.advertise or settings.listen
    host, port = split_address(address)
    if not port or host in ("0.0.0.0", "::"):
        raise StartupError(f"other services cannot reach this engine at {address}: set CAUCE_ADVERTISE to host:port")
    return address


def _keyring(settings: Settings) -> Keyring | None:
    try:
        return Keyring.parse(settings.credential_keys) if settings.credential_keys else None
    except ValueError as error:
        raise StartupError(str(error)) from None


def _proxy(settings: Settings) -> Proxy | None:
    if not settings.outbound_proxy:
        return None
    try:
        return Proxy.parse(settings.outbound_proxy, settings.proxy_bypass, resolves=settings.proxy_resolves)
    except ValueError as error:
        raise StartupError(f"CAUCE_OUTBOUND_PROXY: {error}") from None


def _effect_runner(settings: Settings, environment: Environment, files: RemoteFileStore) -> EffectRunner:
    networks = [network.strip() for network in settings.allowed_networks.split(",") if network.strip()]
    proxy = _proxy(settings)
    try:
        return EffectRunner(
            environment.limits,
            environment.keyring,
            allowed_networks=networks,
            allow_private=settings.dev,
            fallback_smtp=settings.dev_smtp,
            proxy=proxy,
            file_store=files,
        )
    except ValueError as error:
        raise StartupError(f"CAUCE_ALLOWED_NETWORKS: {error}") from None
