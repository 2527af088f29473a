"""`cauce files`, and the files that other commands put in a run's input."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.mistakes import Exit, fail
from cauce.cli.options import DEV_URL, Token, Url
from cauce.cli.output import print_json, remark
from cauce.service.terminal import printable

if TYPE_CHECKING:
    from cauce.cli.api import Api

app = typer.Typer(name="files", help="Upload and download stored files and datasets.", no_args_is_help=True)

InputFiles = Annotated[
    list[str] | None,
    typer.Option("--file", "-f", metavar="FIELD=PATH", help="A file for that field of the input. Repeat for more."),
]


@app.command()
def upload(
    path: Annotated[Path, typer.Argument(help="The file, or - for stdin.", allow_dash=True)],
    name: Annotated[str | None, typer.Option(help="Its name, if not that on disk.")] = None,
    content_type: Annotated[str | None, typer.Option("--type", help="Its type, if not what its name says.")] = None,
    url: Url = DEV_URL,
    token: Token = "",
) -> None:
    """Store a file, and print the value that stands for it in a run's input."""
    with connect(url, token) as api:
        print_json(send_file(api, path, name, content_type))


@app.command()
def download(
    file_id: Annotated[str, typer.Argument(metavar="ID", help="A file's `id`, or a dataset's `dataset`.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", allow_dash=True, help="Where to put it, or - for stdout. Its own name by default."
        ),
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
) -> None:
    """Download a stored file, or a dataset as JSON Lines."""
    from cauce.effects.files import filename_in

    with connect(url, token) as api, api.download(file_id) as (disposition, chunks):
        if output == Path("-"):
            sys.stdout.buffer.writelines(chunks)
            return
        if output is None or output.is_dir():
            output = (output or Path()) / local_name(filename_in(disposition))
            if output.exists():
                fail(f"{output} exists; to replace it, name it with --output", Exit.USAGE)
        partial = output.with_name(f".{output.name[:100]}.{os.getpid()}.part")
        try:
            with partial.open("xb") as file:
                file.writelines(chunks)
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
    remark(f"Saved {output}")


def send_file(api: "Api", path: Path, name: str | None = None, content_type: str | None = None) -> Any:
    from cauce.effects.files import type_by_name

    if path == Path("-"):
        return api.upload(sys.stdin.buffer, name or "file", content_type or type_by_name(name or ""))
    with path.open("rb") as file:
        return api.upload(file, name or path.name, content_type or type_by_name(name or path.name))


def with_files(input: Any, given: Sequence[str] | None, value_of: Callable[[Path], Any]) -> Any:
    """A field that is given more than once holds a list."""
    paths: dict[str, list[Path]] = {}
    for argument in given or ():
        field, _, path = argument.partition("=")
        if not (field and path and isinstance(input, dict)):
            message = (
                f"expected FIELD=PATH, such as file={argument}" if isinstance(input, dict) else "the input is no object"
            )
            raise typer.BadParameter(printable(message), param_hint="--file")
        paths.setdefault(field, []).append(Path(path))
    values = {field: list(map(value_of, each)) for field, each in paths.items()}
    return input | {field: each if len(each) > 1 else each[0] for field, each in values.items()} if values else input


def local_name(filename: str) -> str:
    """A stranger may have named it, so it is neither a path nor a hidden file."""
    return filename.replace("\\", "/").rpartition("/")[2].lstrip(".")[:200] or "file"
