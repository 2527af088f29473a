"""The built wheel, installed on its own, far from the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cluster import DevCluster
from tests.support.tools import tool

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=ROOT / ".tools/uv/bin") or "uv"
OWN_IMPORTS = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}


def console_files():
    return {file: file.stat().st_mtime_ns for file in ROOT.glob("services/gateway/cauce/gateway/static/**/*")}


@pytest.mark.timeout(600)
def test_the_wheel_runs_cauce_dev_and_answers_its_curl_line(tmp_path):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], cwd=ROOT, check=True)

    venv, locked = tmp_path / "a venv", tmp_path / "requirements.txt"
    served = console_files()
    uv("build", "--wheel", "--out-dir", tmp_path)
    assert console_files() == served, "other tests are serving these"
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "--output-file", locked)
    uv("venv", "--python", sys.executable, venv)
    # As constraints, the locked versions come from the cache, yet only what the wheel itself asks for is installed.
    uv("pip", "install", "--python", venv, "--constraints", locked, *tmp_path.glob("*.whl"))

    examples = shutil.copytree(ROOT / "examples/workflows", tmp_path / "workflows")
    with DevCluster(examples, program=venv / "bin/cauce", env=OWN_IMPORTS) as dev:
        assert "not deployed" not in dev.output
        if served:
            script = re.search(r'src="(/assets/[^"]+)"', dev.http.get("/").text)[1]
            assert dev.http.get(script).status_code == 200
        arguments = shlex.split(re.search(r"^ +curl (.*)", dev.output, re.MULTILINE)[1])
        answer = subprocess.check_output([shutil.which("curl") or tool("curl"), "--noproxy", "*", *arguments])
    assert answer == b'{"greeting":"Hello, Ada!"}'
