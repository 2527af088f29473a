"""Finds test files, and reads each with the workflow that it tests."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from pydantic import ValidationError

from cauce.connectors.files import connectors_beside
from cauce.offline.places import node_of
from cauce.offline.siblings import files_beside
from cauce.testing.attachments import with_files
from cauce.testing.cases import Case, Suite
from cauce.workflow.config import Location
from cauce.workflow.definition.compile import load_workflow
from cauce.workflow.definition.folders import SUFFIXES, is_workflow_name
from cauce.workflow.definition.load import load_file
from cauce.workflow.definition.problems import DefinitionError, Problem, explain, refusal
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

_TEST_NAME = re.compile(r"([^.].*)\.test\.(json|yaml|yml)", re.IGNORECASE)
_PAYLOADS_PER_FILE = 16
_OWN_DEPTH = 10


def find_test_files(paths: Iterable[Path]) -> list[Path]:
    """Each once. A folder stands for the test files under it, and a workflow's file for those named after it."""
    return list({file.resolve(): file for path in paths for file in _files_for(path)}.values())


def read_suite(path: Path, limits: Limits) -> tuple[Suite, Workflow, list[Workflow]]:
    """With its workflow, and those that this may start. Raises DefinitionError."""
    # An exported run holds many payloads, each some levels down.
    size_bytes = _PAYLOADS_PER_FILE * limits.max_payload_bytes
    roomy = {"max_definition_bytes": size_bytes, "max_payload_bytes": size_bytes}
    document = load_file(path, replace(limits, **roomy, max_json_depth=limits.max_json_depth + _OWN_DEPTH))
    suite = parse_suite(with_files(document, path.parent))
    workflow = _named(suite.workflow, path, limits) if suite.workflow else _namesake(path, limits)
    starts_others = any(node.module.type == "subworkflow" for node in workflow.nodes.values())
    others = [file.workflow for file in files_beside(path, limits) if file.workflow] if starts_others else []
    check_names(suite, workflow, others)
    return suite, workflow, others


def parse_suite(document: Json) -> Suite:
    try:
        return Suite.model_validate(document)
    except ValidationError as error:
        raise DefinitionError(list(explain(error, Suite, ()))) from None


def check_names(suite: Suite, workflow: Workflow, others: list[Workflow]) -> None:
    nodes = {*workflow.nodes, *(f"{each.name}/{id}" for each in others for id in each.nodes)}
    cases = [((), suite), *((("tests", index), case) for index, case in enumerate(suite.tests or ()))]
    if problems := [problem for at, case in cases for problem in _unknown_names(case, at, workflow, nodes)]:
        raise DefinitionError(problems)


def _files_for(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
            yield from (Path(folder, name) for name in sorted(names) if _TEST_NAME.fullmatch(name))
    elif path.is_file() and is_workflow_name(path.name):
        yield from (file for file in sorted(path.parent.iterdir()) if _tested_stem(file) == path.stem)
    else:
        yield path


def _tested_stem(path: Path) -> str | None:
    match = _TEST_NAME.fullmatch(path.name)
    return match[1] if match else None


def _namesake(path: Path, limits: Limits) -> Workflow:
    stem = _tested_stem(path) or path.stem
    for file in (path.with_name(stem + suffix) for suffix in SUFFIXES):
        if file.is_file():
            try:
                return load_workflow(partial(load_file, file, limits), limits, connectors_beside(file, limits))
            except DefinitionError as error:
                raise DefinitionError([Problem(file.name, str(problem)) for problem in error.problems]) from None
    raise refusal(f'there is no {stem}.json or {stem}.yaml beside it; give the name of its workflow under "workflow"')


def _named(name: str, path: Path, limits: Limits) -> Workflow:
    files = files_beside(path, limits)
    workflows = {file.workflow.name: file.workflow for file in files if file.workflow}
    if name in workflows:
        return workflows[name]
    missing = Problem("workflow", f"no file beside this one holds the workflow {show(name)}{suggest(name, workflows)}")
    raise DefinitionError([missing, *(Problem(f.path.name, str(f.problems[0])) for f in files if f.problems)])


def _unknown_names(case: Case, at: Location, workflow: Workflow, nodes: set[str]) -> Iterator[Problem]:
    """A misspelt id would make a result unused, or `requests: {id: []}` always true."""
    named: list[tuple[Location, Iterable[str]]] = [
        (("results",), case.results),
        (("visits",), case.visits),
        (("expect", "requests"), case.expect.requests),
    ]
    for location, places in named:
        for where in places:
            if where not in nodes and (node := node_of(where)) not in nodes:
                yield Problem.at(
                    (*at, *location, where), f"there is no node {show(node)}{suggest(node, sorted(nodes))}"
                )
    if case.trigger and case.trigger not in workflow.triggers:
        message = f"there is no trigger {show(case.trigger)}{suggest(case.trigger, workflow.triggers)}"
        yield Problem.at((*at, "trigger"), message)
