"""`make check-image`: the production overlay's containers, run from the built image by buildah.

Not named test_*, since it needs root and a build.
"""

import json
import os
import re
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.operations.manifests import Loopback
from tests.operations.services import Service, api_client
from tests.operations.test_manifests import containers_of
from tests.support.definitions import chain, node
from tests.support.local import PATIENCE_S

BUILDAH = ["buildah", "--root", Path(os.environ["IMAGE_STORE"], "images")]


def buildah(*arguments):
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


class Contained(Service):
    """As the image's user, with only the variables given, and on the host's network."""

    def __enter__(self):
        self._name = buildah("from", "--pull-never", "cauce")
        return super().__enter__()

    def __exit__(self, *failure):
        super().__exit__(*failure)
        buildah("rm", self._name)

    @property
    def command(self):
        entrypoint = json.loads(buildah("inspect", self._name))["OCIv1"]["config"]["Entrypoint"]
        variables = [f"--env={name}={value}" for name, value in self.env.items()]
        return [*BUILDAH, "run", "--network=host", *variables, self._name, "--", *entrypoint, *self.arguments]

    def stop(self):
        """buildah would answer SIGTERM by killing it."""
        own = (each for each in self._processes() if not each.cmdline()[0].startswith("buildah"))
        next(own).terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.output

    def kill(self):
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        super().kill()

    def _processes(self):
        return psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []


def test_it_has_the_extras_and_its_user_cannot_change_it():
    script = "import obstore, pypdfium2, os; print(os.getuid(), os.access('/opt/cauce/bin', os.W_OK))"
    name = buildah("from", "--pull-never", "cauce")
    try:
        assert buildah("run", "--network=host", name, "--", "python", "-c", script) == "10001 False"
    finally:
        buildah("rm", name)


def test_the_services_serve_the_console_run_workflows_and_stop_on_sigterm(database_url):
    containers = containers_of("production", database_url)
    network = Loopback(containers)
    [gateway] = (each for each in containers if each.service == "gateway")
    with ExitStack() as running:
        services = [running.enter_context(Contained(each.arguments, network.environment(each))) for each in containers]
        for service in services:
            service.wait_until_ready()
        api = running.enter_context(api_client(network.address(gateway, 8080)))

        scripts = re.findall(r'src="(/[^"]+\.js)"', api.get("/").text)
        assert scripts
        assert all("javascript" in api.get(script).headers["content-type"] for script in scripts)
        assert api.get("/api/v1/connectors").json()["connectors"]

        # Between them, these start processes, load native libraries, read time zones and store a file.
        workflow = chain(
            node("code", code="return [{n: 6 * 7}]"),
            node("spreadsheet", action="write", stream=True),
            node("spreadsheet"),
            node("transform", output="{{_input[0].n}} {{toZone('2026-01-01T00:00:00Z', 'Europe/Madrid')}}"),
        )
        api.put(f"/api/v1/workflows/{workflow['name']}", json=workflow)
        run = api.post(f"/api/v1/workflows/{workflow['name']}/runs", json={"wait": True}).json()
        assert run["status"] == "success", run
        assert run["output"] == "42 2026-01-01T01:00:00.000+01:00"
        for service in sorted(services, key=lambda each: each.arguments[1] == "journal"):
            service.stop()
            assert "Traceback" not in service.output
