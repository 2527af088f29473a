"""The one workflow that a command is given."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cauce.cli.mistakes import fail
from cauce.service.terminal import printable

if TYPE_CHECKING:
    from cauce.workflow.definition.workflow import Workflow
    from cauce.workflow.limits import Limits
    from cauce.workflow.pins import Connectors


def checked_workflow(path: Path, limits: "Limits", connectors: "Connectors | None" = None) -> "Workflow":
    """Exits with every mistake that the file has. `connectors` replace those whose documents lie beside it."""
    from cauce.connectors.files import connectors_beside
    from cauce.workflow.definition.files import check_files
    from cauce.workflow.registry import PluginError

    if path.is_dir():
        fail(f"{path} is a folder; name one workflow file")
    try:
        [file] = check_files([path], limits, connectors_beside if connectors is None else lambda *_: connectors)
    except PluginError as error:
        fail(str(error))
    if file.workflow is None:
        for problem in file.problems:
            typer.echo(printable(f"{path}: {problem}"), err=True)
        raise typer.Exit(1)
    return file.workflow
