"""Runs test files."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cauce.engine.environment import Environment
from cauce.testing.cases import Suite
from cauce.testing.expectations import unmet
from cauce.testing.files import read_suite
from cauce.testing.playing import environment_for, play_case
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.workflow import Workflow


@dataclass(frozen=True)
class Verdict:
    file: Path
    name: str
    problems: list[str]
    seconds: float = 0
    invalid: bool = False
    """The file, or its workflow, could not be read."""

    @property
    def status(self) -> str:
        return "invalid" if self.invalid else "failed" if self.problems else "passed"


def run_file(path: Path, environment: Environment, matching: str = "") -> Iterator[Verdict]:
    try:
        suite, workflow, others = read_suite(path, environment.limits)
    except DefinitionError as error:
        yield Verdict(path, path.name, [str(problem) for problem in error.problems], invalid=True)
        return
    yield from run_suite(path, suite, workflow, others, environment, matching)


def run_suite(
    path: Path, suite: Suite, workflow: Workflow, others: list[Workflow], environment: Environment, matching: str = ""
) -> Iterator[Verdict]:
    for number, case in enumerate(suite.cases(), 1):
        name = case.name or f"test {number}"
        if matching.casefold() in name.casefold():
            began_s = time.perf_counter()
            problems = unmet(case.expect, play_case(environment_for(case, environment), workflow, case, others))
            yield Verdict(path, name, problems, time.perf_counter() - began_s)
