"""`cauce validate`."""

from pathlib import Path
from typing import Annotated

import typer

from cauce.cli.mistakes import fail
from cauce.cli.options import AsJson, read_limits
from cauce.cli.output import print_json, print_line, remark


def validate(
    paths: Annotated[list[Path], typer.Argument(help="Workflow files, or folders of them.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Check workflows without a server, and report every mistake. Exits with 1 if there is one; a warning is none."""
    from dataclasses import asdict

    from cauce.connectors.files import connectors_beside
    from cauce.service.clock import now_ms
    from cauce.workflow.definition.files import check_files
    from cauce.workflow.definition.warnings import find_warnings
    from cauce.workflow.registry import PluginError

    try:
        checked = check_files(paths, read_limits(), connectors_beside)
    except PluginError as error:
        fail(str(error))
    warnings = {file.path: find_warnings(file.workflow, now_ms()) if file.workflow else [] for file in checked}
    if as_json:
        files = [
            {
                "file": str(file.path),
                "name": file.workflow.name if file.workflow else None,
                "errors": [asdict(problem) for problem in file.problems],
                "warnings": [asdict(warning) for warning in warnings[file.path]],
            }
            for file in checked
        ]
        print_json({"valid": not any(file.problems for file in checked), "files": files})
    else:
        for file in checked:
            for warning in warnings[file.path]:
                remark(f"{file.path}: warning: {warning}")
            for line in file.problems or ["ok"]:
                print_line(f"{file.path}: {line}")
    if any(file.problems for file in checked):
        raise typer.Exit(1)
