import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.service.variables import settings_of
from cauce.workflow.limits import Limits
from tests.support.cluster import CAUCE

SLOW_TO_IMPORT = {"aiohttp", "asyncio", "cryptography", "grpc", "httpx", "msgspec", "psycopg", "pydantic", "rich"}


def loaded_by(statement):
    script = f"import sys\ntry:\n    {statement}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


def test_help_loads_no_slow_library():
    assert not loaded_by("from cauce.cli.main import app; app(['--help'])") & SLOW_TO_IMPORT


def test_the_supervisor_loads_none_of_the_services_libraries():
    assert loaded_by("import cauce.dev.main") & SLOW_TO_IMPORT == {"asyncio"}


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"cauce {version('cauce')}\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["serve", "jornal"], "journal"),
        (["dev", "missing.json"], "missing.json"),
        (["dev", "--port", "70000"], "--port"),
        (["dev", "--engines", "0"], "--engines"),
        (["dev", "--port", "9000", "--grpc-port", "9000"], "both 9000"),
        (["start", "a", "--id", ""], "--id: it is empty"),
        (["start", "a", "-i", "{name:Ada}"], "both kinds of quotes"),
        (["start", "a", "-i", "@"], "name after @"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(arguments, advice):
    result = CliRunner().invoke(app, arguments)
    assert isinstance(result.exception, SystemExit)
    assert result.exit_code != 0
    assert advice in result.stderr


@pytest.mark.parametrize("command", ["validate", "run", "test", "deploy", "rehearse"])
def test_a_wrong_limit_is_named(command):
    result = CliRunner().invoke(app, [command, "a.json"], env={"CAUCE_MAX_NODES": "lots", "CAUCE_MAX_BRANCHES": ""})
    assert result.exit_code == 2
    assert ("CAUCE_MAX_NODES" in result.stderr, "CAUCE_MAX_BRANCHES" in result.stderr) == (True, False)


def test_dev_names_a_wrong_limit_before_it_starts_anything(monkeypatch):
    monkeypatch.setattr("cauce.dev.main.run_dev", lambda _: pytest.fail("it started"))
    for limit in settings_of(Limits):
        result = CliRunner().invoke(app, ["dev"], env={limit.variable: "lots"})
        assert (result.exit_code, result.stderr) == (2, f"Error: {limit.variable}: expected a number\n")


def test_a_path_that_the_system_refuses_gets_one_line():
    path = "x" * 300
    result = subprocess.run([CAUCE, "validate", path], capture_output=True, text=True)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert (result.returncode, path in line, line.endswith("File name too long")) == (1, True, True)
