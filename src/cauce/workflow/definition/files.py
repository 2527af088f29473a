"""Finds and checks the workflows among files and folders."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cauce.workflow.definition.compile import load_workflow
from cauce.workflow.definition.folders import distinct_files
from cauce.workflow.definition.load import load_file
from cauce.workflow.definition.problems import DefinitionError, Problem
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.limits import Limits
from cauce.workflow.pins import Connectors
from cauce.workflow.wording import show


@dataclass(frozen=True, slots=True)
class CheckedFile:
    path: Path
    workflow: Workflow | None = None
    problems: tuple[Problem, ...] = ()
    """Empty exactly if there is a workflow."""


def check_files(
    paths: Iterable[Path], limits: Limits, connectors_for: Callable[[Path, Limits], Connectors] = lambda *_: {}
) -> list[CheckedFile]:
    """Each file once. A second workflow of the same name is a mistake, as it would replace the first."""
    first_named: dict[str, Path] = {}
    return [_check(file, limits, connectors_for(file, limits), first_named) for file in distinct_files(paths)]


def _check(path: Path, limits: Limits, connectors: Connectors, first_named: dict[str, Path]) -> CheckedFile:
    if path.is_dir():
        return CheckedFile(path, problems=(Problem("", "the folder holds no .json, .yaml or .yml workflow"),))
    try:
        workflow = load_workflow(partial(load_file, path, limits), limits, connectors)
    except DefinitionError as error:
        return CheckedFile(path, problems=error.problems)
    if (first := first_named.setdefault(workflow.name, path)) != path:
        return CheckedFile(path, problems=(Problem("name", f"{show(workflow.name)} is also the name in {first}"),))
    return CheckedFile(path, workflow)
