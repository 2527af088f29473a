"""`cauce run`."""

from pathlib import Path
from typing import Annotated

import typer

from cauce.cli.mistakes import fail
from cauce.cli.options import Input, read_json, read_limits
from cauce.cli.workflow_file import checked_workflow
from cauce.service.terminal import printable


def run(
    file: Annotated[Path, typer.Argument(help="The workflow. Those beside it can be its sub-workflows.")],
    input: Input = "{}",
    allow_network: Annotated[
        str,
        typer.Option(
            metavar="CIDRS",
            envvar="CAUCE_ALLOWED_NETWORKS",
            help="Private or loopback networks that http nodes may reach, with commas between them.",
        ),
    ] = "",
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print no progress.")] = False,
) -> None:
    """Run a workflow once, in memory and with real effects, and print its output. Exits with 1 if it fails."""
    import asyncio

    from cauce.offline.single_run import CannotRun, run_once, workflows_for
    from cauce.workflow.errors import NodeError
    from cauce.workflow.values import encode_payload

    def tell(line: str) -> None:
        if not quiet:
            typer.echo(printable(line), err=True)

    limits = read_limits()
    workflows = workflows_for(checked_workflow(file, limits), file, limits, tell)
    try:
        data = encode_payload(read_json(input, "--input"), limits)
        finished = asyncio.run(run_once(workflows, data, limits, allow_network.replace(",", " ").split(), tell))
    except (CannotRun, NodeError) as error:
        fail(str(error))
    if failure := finished.failure:
        fail(f"the run failed{f' at {failure.node}' if failure.node else ''}: {failure.type}: {failure.message}")
    typer.echo(finished.output)
