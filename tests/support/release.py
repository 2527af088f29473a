"""The last release's own code, taken from this repository's history, to run beside today's."""

import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from cauce.dev.places import cache_dir

RELEASE = "8a329c7a05e0ed972159f025aa99b535f58463e7"
_REPOSITORY = Path(__file__).parents[2]
_UV = shutil.which("uv", path=_REPOSITORY / ".tools/uv/bin") or "uv"


@cache
def release_dir():
    """Holds the package `cauce`, laid out as its wheel is, the dependencies that it had locked, and `examples`."""
    directory = cache_dir() / f"release-{RELEASE[:12]}-{sys.implementation.cache_tag}"
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            _publish(_unpack(Path(scratch)), directory)
    return directory


def release_environment():
    """With these variables, `cauce` and Python run the release."""
    return {"PYTHONPATH": str(release_dir())}


def _unpack(scratch):
    command = ["git", "archive", RELEASE, "src", "services", "examples", "pyproject.toml", "uv.lock"]
    archive = subprocess.run(command, cwd=_REPOSITORY, capture_output=True)
    assert archive.returncode == 0, f"this needs commit {RELEASE}; try `git fetch --unshallow`: {archive.stderr!r}"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(scratch, filter="data")
    for service in (scratch / "services").glob("*/cauce/*"):
        service.rename(scratch / "src" / "cauce" / service.name)
    shutil.move(scratch / "examples", scratch / "src")
    # As a namespace package, it would take any module that it lacks from today's code.
    (scratch / "src" / "cauce" / "__init__.py").touch()
    _install_dependencies(scratch)
    return scratch / "src"


def _install_dependencies(scratch):
    for command in (
        "export --frozen --no-dev --no-emit-project --output-file locked.txt",
        "pip install --compile-bytecode --target src --requirements locked.txt",
    ):
        subprocess.run([_UV, *command.split(), "--quiet", "--python", sys.executable], cwd=scratch, check=True)


def _publish(unpacked, directory):
    try:
        unpacked.rename(directory)
    except OSError:
        if not directory.exists():  # otherwise another test process was quicker
            raise
