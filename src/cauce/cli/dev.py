"""`cauce dev`."""

from pathlib import Path
from typing import Annotated

import typer

from cauce.cli.mistakes import fail
from cauce.cli.options import read_limits
from cauce.dev.places import default_data_dir
from cauce.service.errors import StartupError


def dev(
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Workflows, or folders of them, to deploy and watch.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, help=f"Where the database, keys and mail are kept.  [default: {default_data_dir()}]"
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Port of webhooks, REST and the console.")] = 8080,
    grpc_port: Annotated[int, typer.Option(min=1, max=65535, help="Port of the public gRPC API.")] = 50051,
    partitions: Annotated[int, typer.Option(min=1, help="Fixed when the database is created.")] = 2,
    engines: Annotated[int, typer.Option(min=1, help="Engine processes that share the partitions.")] = 1,
    database_url: Annotated[str | None, typer.Option(help="Use this Postgres in place of a private one.")] = None,
    auth: Annotated[bool, typer.Option("--auth", help="Ask for a token or a sign-in, as in production.")] = False,
) -> None:
    """Run all of Cauce on this machine, on loopback."""
    from cauce.dev.main import run_dev
    from cauce.dev.options import DevOptions

    if port == grpc_port:
        fail(f"--port and --grpc-port are both {port}: change one")
    read_limits()  # so that a wrong one is named before Postgres starts
    options = DevOptions(
        files or [], data or default_data_dir(), port, grpc_port, partitions, engines, database_url, auth
    )
    try:
        run_dev(options)
    except (StartupError, OSError) as error:
        fail(str(error))
