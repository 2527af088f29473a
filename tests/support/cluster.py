"""`cauce dev` as a user runs it: a process, its ports and its data directory."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.local import PATIENCE_S, free_port, open_directory, wait_for

CAUCE = Path(sys.executable).with_name("cauce")
ENDINGS = {"success", "error", "cancelled", "skipped"}


class DevCluster:
    """A context manager. `arguments` go to `cauce dev`, and `env` is laid over this process's environment."""

    def __init__(self, *arguments, env=None, program=CAUCE):
        self._cleanup = ExitStack()
        self.home = self._cleanup.enter_context(open_directory())
        self.data = self.home / "data"
        self.port, self.grpc_port = free_port(), free_port()
        self.url, self.grpc_address = f"http://127.0.0.1:{self.port}", f"127.0.0.1:{self.grpc_port}"
        self.http = self._cleanup.enter_context(httpx.Client(base_url=self.url, timeout=PATIENCE_S, trust_env=False))
        self.command = [program, "dev", f"--data={self.data}", f"--port={self.port}", f"--grpc-port={self.grpc_port}"]
        self.command += arguments
        self.env = os.environ | (env or {})
        self._output = self.home / "output.txt"
        self.process = None

    def __enter__(self):
        with self._cleanup:
            self._cleanup.callback(lambda: self.process and self.stop())
            self.start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        """Return once it has said that it is ready, and so has deployed its files."""
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(self.command, stdout=output, stderr=output, env=self.env, cwd=self.home)
        wait_for(lambda: self._alive() and "Cauce is ready" in self.output)

    def stop(self, how=signal.SIGTERM):
        """Return the supervisor's exit code."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def kill_everything(self):
        self.stop(signal.SIGKILL)
        for pid in self.pids():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def wait_until_ready(self):
        def ready():
            with suppress(httpx.TransportError):
                return self._alive() and self.http.get("/readyz").is_success

        wait_for(ready)

    def _alive(self):
        assert self.process.poll() is None, self.output
        return True

    @property
    def output(self):
        """All that it and its services have printed since the last start."""
        return self._output.read_text(errors="replace")

    @property
    def status(self):
        return json.loads((self.data / "status.json").read_text())

    @property
    def database_url(self):
        return self.status["database_url"]

    def services(self, name=None):
        return [service for service in self.status["services"] if name in (None, service["name"])]

    def pids(self, name=None):
        return [service["pid"] for service in self.services(name) if service["pid"]]

    @contextmanager
    def frozen(self, *names):
        """These services stand still meanwhile. Killed ones would be started again at once."""
        pids = [pid for name in names for pid in self.pids(name)]
        try:
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)

    def secret(self, name):
        """`cluster-token`, `credential-keys` or `database-password`."""
        return (self.data / "private" / name).read_text()

    def deploy(self, workflow):
        """Return the workflow's name."""
        answer = self.http.put(f"/api/v1/workflows/{workflow['name']}", json=workflow)
        assert answer.is_success, answer.text
        return workflow["name"]

    def wait_for_run(self, run_id, statuses=ENDINGS):
        def reached():
            run = self.http.get(f"/api/v1/runs/{run_id}")
            return run.is_success and run.json()["status"] in statuses and run.json()

        return wait_for(reached)
