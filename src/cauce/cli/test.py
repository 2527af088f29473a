"""`cauce test`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cauce.cli.mistakes import fail
from cauce.cli.options import AsJson, read_limits
from cauce.cli.output import Styled, print_json, print_line

if TYPE_CHECKING:
    from cauce.testing.runner import Verdict


def test(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Test files, their workflows, or folders of them. This folder by default."),
    ] = None,
    matching: Annotated[str, typer.Option("-k", metavar="TEXT", help="Only the tests whose names hold this.")] = "",
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run NAME.test.json and NAME.test.yaml files, on virtual time and with no effects. Exits with 1 if one fails."""
    from cauce.engine.environment import Environment
    from cauce.testing.files import find_test_files
    from cauce.testing.runner import run_file
    from cauce.workflow.registry import PluginError

    try:
        environment = Environment(limits=read_limits())
    except PluginError as error:
        fail(str(error))
    verdicts = []
    for file in find_test_files(paths or [Path()]):
        for verdict in run_file(file, environment, matching):
            verdicts.append(verdict)
            if not as_json:
                _print_verdict(verdict)
    if not verdicts:
        fail("no test has that in its name" if matching else "found no NAME.test.json or NAME.test.yaml file")
    if junit is not None:
        _write_junit(junit, verdicts)
    failed = sum(bool(verdict.problems) for verdict in verdicts)
    if as_json:
        tests = [{"file": str(v.file), "name": v.name, "status": v.status, "problems": v.problems} for v in verdicts]
        print_json({"passed": len(verdicts) - failed, "failed": failed, "tests": tests})
    else:
        print_line(f"{len(verdicts) - failed:,} passed, {failed:,} failed")
    if failed:
        raise typer.Exit(1)


def _print_verdict(verdict: "Verdict") -> None:
    mark = Styled("FAIL", "red") if verdict.problems else Styled("ok  ", "green")
    print_line(mark, f" {verdict.file}", "" if verdict.invalid else f": {verdict.name}")
    for problem in verdict.problems:
        for line in problem.split("\n"):
            print_line(f"       {line}")


def _write_junit(path: Path, verdicts: "list[Verdict]") -> None:
    from cauce.testing.junit import junit_xml

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(junit_xml(verdicts))
    except OSError as error:
        fail(f"cannot write {path}: {error.strerror}")
