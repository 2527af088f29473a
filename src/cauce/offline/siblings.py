"""The workflows that are kept in one folder."""

from pathlib import Path

from cauce.connectors.files import connectors_beside
from cauce.workflow.definition.files import CheckedFile, check_files
from cauce.workflow.definition.folders import is_workflow_name
from cauce.workflow.limits import Limits


def files_beside(path: Path, limits: Limits) -> list[CheckedFile]:
    """Not those in subfolders: the folder may be someone's home."""
    others = [file for file in path.parent.iterdir() if file != path and is_workflow_name(file.name) and file.is_file()]
    return check_files(sorted(others), limits, connectors_beside)
