import json

from typer.testing import CliRunner

from cauce.cli.main import app
from tests.support.definitions import alone, node


def validate(*arguments):
    return CliRunner().invoke(app, ["validate", *map(str, arguments)], catch_exceptions=False)


def test_a_folder_is_searched_but_for_tests_and_hidden_files(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.json").write_text(json.dumps(alone(node("end"))))
    (tmp_path / "sub/b.yml").write_text("{name: b, start: s, modules: {s: {type: end}}}")
    for other in ("a.test.yaml", ".hidden.json", "notes.txt"):
        (tmp_path / other).write_text("[")
    done = validate(tmp_path, tmp_path / "a.json")
    assert (done.exit_code, done.stdout) == (0, f"{tmp_path}/a.json: ok\n{tmp_path}/sub/b.yml: ok\n")


def test_every_file_is_reported(tmp_path):
    for name, entry in (("a", node("end")), ("b", node("end")), ("c", node("ned"))):
        (tmp_path / f"{name}.json").write_text(json.dumps(alone(entry)))
    (tmp_path / "empty").mkdir()
    done = validate("--json", tmp_path, tmp_path / "gone.json", tmp_path / "empty")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["valid"], report["files"][0]["name"]) == (1, False, "test")
    paths = [[error["path"] for error in file["errors"]] for file in report["files"]]
    assert paths == [[], ["name"], ["modules.n.type"], [""], [""]]


def test_text_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "\x1b[2J.json").write_text(json.dumps(alone(node("\x9b2J"))))
    done = validate(tmp_path)
    assert done.exit_code == 1 and "\\x1b[2J.json" in done.stdout and done.stdout.strip().isprintable()


def test_a_warning_is_shown_and_fails_nothing(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(alone(node("code", code="return ("))))
    done = validate(tmp_path)
    assert (done.exit_code, done.stdout) == (0, f"{tmp_path}/a.json: ok\n")
    assert "a.json: warning: modules.n.config.code: SyntaxError" in done.stderr
    report = json.loads(validate("--json", tmp_path).stdout)
    assert report["valid"] and report["files"][0]["warnings"][0]["path"] == "modules.n.config.code"
