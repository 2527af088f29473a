"""Which processes make up `cauce dev`, and how each is told of the others."""

import base64
import os
import secrets
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace

from cauce.dev.child import Child
from cauce.dev.data_dir import DataDir, owner_only
from cauce.dev.options import DevOptions
from cauce.dev.orphans import mark
from cauce.dev.ports import HOST, reserve_port
from cauce.dev.postgres import PrivatePostgres
from cauce.dev.postgres_programs import unprivileged

# Set in the user's shell, these would break the wiring. Limits, CAUCE_ENV_* and the rest pass through.
_NOT_INHERITED = ("CAUCE_HEALTH_LISTEN", "CAUCE_TLS_", "CAUCE_DATABASE_URL")
_HISTORY_NICENESS = 5
"""No run waits for history, so it does its work in the gaps that the others leave."""


def private_postgres(data: DataDir, held: ExitStack) -> PrivatePostgres:
    """At its last port if that is free, since users keep the URL in credentials and clients."""
    try:
        port = reserve_port(held, int(data.remembered("postgres-port", lambda: "0")))
    except OSError:
        port = reserve_port(held)
    data.remember("postgres-port", str(port))
    return PrivatePostgres(data.postgres, port, data.remembered("database-password", secrets.token_hex))


def postgres_child(postgres: PrivatePostgres, data: DataDir, held: ExitStack) -> Child:
    log_file = held.enter_context(open(data.postgres_log, "wb", opener=owner_only))  # noqa: SIM115
    return Child(
        "postgres",
        postgres.address,
        [*postgres.command, "-c", mark(data)],
        postgres.environment,
        spawn_options={"stdout": log_file, "stderr": log_file, **unprivileged()},
        stop_signal=signal.SIGINT,  # on SIGTERM it would wait for the user's own psql to leave
        before_start=postgres.clear_stale_lock,
    )


def service_children(options: DevOptions, data: DataDir, database_url: str, smtp: str, held: ExitStack) -> list[Child]:
    journal, history, scheduler, *engines = (f"{HOST}:{reserve_port(held)}" for _ in range(3 + options.engines))
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith(_NOT_INHERITED)}
    defaults = _variables(log_level="warning", public_url=options.url)
    shared = _variables(
        dev="true",
        journal=journal,
        history=history,
        partitions=options.partitions,
        cluster_token=data.remembered("cluster-token", secrets.token_hex),
    )
    keys = os.environ.get("CAUCE_CREDENTIAL_KEYS") or data.remembered("credential-keys", _credential_key)

    def service(name: str, address: str, **settings: object) -> Child:
        # -P keeps the user's own files, such as a csv.py, from shadowing ours. Secrets stay off the command line.
        command = [sys.executable, "-P", "-X", mark(data), "-m", "cauce.service", name]
        return Child(
            name, address, command, defaults | inherited | shared | _variables(**{"listen": address} | settings)
        )

    http = f"{HOST}:{options.port}"
    return [
        service("journal", journal, database_url=database_url),
        *(service("engine", engine, advertise=engine, credential_keys=keys, dev_smtp=smtp) for engine in engines),
        replace(service("history", history, database_url=database_url), niceness=_HISTORY_NICENESS),
        service("scheduler", scheduler),
        service(
            "gateway",
            http,
            http_listen=http,
            listen=f"{HOST}:{options.grpc_port}",
            credential_keys=keys,
            expected_engines=options.engines,
            scheduler=scheduler,
            dev_files=data.watched_files,
            **({"dev_auth": "true", "admin_token": data.admin_token} if options.auth else {}),
        ),
    ]


def _variables(**settings: object) -> dict[str, str]:
    return {f"CAUCE_{name.upper()}": str(value) for name, value in settings.items()}


def _credential_key() -> str:
    return f"dev:{base64.b64encode(secrets.token_bytes(32)).decode()}"
