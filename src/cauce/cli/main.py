"""The `cauce` command.

To add a command, write its file and register it below. Import what is slow to load (gRPC, pydantic, httpx, rich)
inside the command's function, so that `--help` and completion stay quick.
"""

import errno
from typing import Annotated

import typer

from cauce.cli import (
    apply,
    approvals,
    audit,
    backfill,
    connectors,
    credentials,
    deploy,
    dev,
    export,
    files,
    holds,
    log,
    login,
    members,
    namespaces,
    operations,
    rehearse,
    run,
    runs,
    serve,
    start,
    status,
    test,
    tokens,
    triggers,
    validate,
)
from cauce.cli.namespace_option import WithNamespaces
from cauce.service.terminal import printable

app = typer.Typer(cls=WithNamespaces, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(dev.dev)
app.command()(validate.validate)
app.command()(run.run)
app.command()(test.test)
app.command()(rehearse.rehearse)
app.command()(deploy.deploy)
app.command()(apply.apply)
app.command()(export.export)
app.command()(start.start)
app.add_typer(runs.app)
app.add_typer(operations.app)
app.command()(backfill.backfill)
app.command()(triggers.triggers)
app.command()(holds.pause)
app.command()(holds.resume)
app.command()(holds.holds)
app.add_typer(approvals.app)
app.add_typer(files.app)
app.add_typer(credentials.app)
app.add_typer(connectors.app)
app.add_typer(namespaces.app)
app.command()(login.login)
app.command()(login.logout)
app.command()(login.whoami)
app.add_typer(tokens.app)
app.add_typer(members.app)
app.add_typer(members.people)
app.command()(audit.audit)
app.command()(status.status)
app.command()(log.log)
app.command(context_settings=serve.PASS_FLAGS_ON)(serve.serve)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"cauce {version('cauce')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A durable workflow engine: JSON workflows on an event log in Postgres."""


def main() -> None:
    try:
        app(prog_name="cauce")
    except OSError as error:
        if error.filename is not None:
            raise SystemExit(printable(f"Error: {error.filename}: {error.strerror}")) from None
        if error.errno != errno.ENOSPC:
            raise
        raise SystemExit(f"Error: cannot write: {error.strerror}") from None
