"""Builds the console into the wheel."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "cauce/gateway/static"


class ConsoleBuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # `make console` builds for a checkout, and only when something changed.
            return
        console = Path(self.root, "console")
        npm = shutil.which("npm")
        if npm is None or subprocess.run(["node", "node-is-recent.cjs"], cwd=console, check=False).returncode:
            build_data["artifacts"].append(f"services/gateway/{STATIC}")
            self.app.display_warning("The console needs Node.js 20.19+ or 22.12+, so it is not built. The rest works.")
            return
        if not (console / "node_modules").exists():
            subprocess.run([npm, "ci", "--silent"], cwd=console, check=True)
        # A build empties its folder first, and a gateway may be serving the checkout's.
        self._built = TemporaryDirectory()
        build = [npm, "run", "--silent", "build", "--", "--logLevel", "warn", "--outDir", self._built.name]
        subprocess.run(build, cwd=console, check=True)
        build_data["force_include"][self._built.name] = STATIC
