"""`cauce run`."""

from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Annotated

import typer

from cauce.cli.files import InputFiles, local_name, with_files
from cauce.cli.mistakes import fail
from cauce.cli.options import Input, read_json, read_limits
from cauce.cli.workflow_file import checked_workflow
from cauce.service.terminal import printable


def run(
    file: Annotated[Path, typer.Argument(help="The workflow. Those beside it can be its sub-workflows.")],
    input: Input = "{}",
    files: InputFiles = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", file_okay=False, help="Save the stored files and datasets of the output here."),
    ] = None,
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

    from cauce.effects.stored import as_node_error
    from cauce.file_store.api import FileError
    from cauce.file_store.files import Files
    from cauce.file_store.ids import names_a_file
    from cauce.file_store.memory import MemoryFileStore
    from cauce.offline.local_files import save_named, stored
    from cauce.offline.single_run import CannotRun, run_once, workflows_for
    from cauce.records.names import DEFAULT_NAMESPACE
    from cauce.workflow.errors import NodeError
    from cauce.workflow.values import encode_payload

    def tell(line: str) -> None:
        if not quiet:
            typer.echo(printable(line), err=True)

    limits = read_limits()
    own = Files(MemoryFileStore(), DEFAULT_NAMESPACE, limits.max_file_bytes)
    workflows = workflows_for(checked_workflow(file, limits), file, limits, tell)
    try:
        given = with_files(read_json(input, "--input"), files, lambda path: asyncio.run(stored(own, path)))
        networks = allow_network.replace(",", " ").split()
        finished = asyncio.run(run_once(workflows, encode_payload(given, limits), limits, networks, tell, own.store))
        if save is not None:
            asyncio.run(save_named(own, finished.output, partial(_new_path, save, tell)))
        elif names_a_file(finished.output):
            tell("The output names stored files or datasets, which end with this command. --save FOLDER keeps them.")
    except FileError as error:
        fail(as_node_error(error, limits).message)
    except (CannotRun, NodeError) as error:
        fail(str(error))
    if failure := finished.failure:
        fail(f"the run failed{f' at {failure.node}' if failure.node else ''}: {failure.type}: {failure.message}")
    typer.echo(finished.output)


def _new_path(folder: Path, tell: Callable[[str], None], filename: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    wanted = folder / local_name(filename)
    others = (wanted.with_stem(f"{wanted.stem} ({number})") for number in count(2))
    path = next(each for each in chain([wanted], others) if not each.exists())
    tell(f"Saving {path}")
    return path
