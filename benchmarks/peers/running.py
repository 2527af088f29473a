"""Installs and starts the peers, and the server that `http3` calls."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.peers import node_red
from benchmarks.systems import vacuumed_bytes, with_orders_table
from benchmarks.usage import cpu_seconds
from benchmarks.workloads import MOCK_ANSWER, SECRET, Workload
from cauce.dev.conda import conda_bin
from cauce.dev.places import cache_dir
from tests.support.local import free_port, open_directory, wait_for
from tests.support.postgres import running_postgres
from tests.support.tools import tool

DBOS_VERSION = "3.9.0"
NODE_RED_VERSION = "5.0.7"


@dataclass
class Peer:
    name: str
    address: str
    pids: dict[str, int]
    database_url: str = ""

    def url(self, workload: Workload) -> str:
        return f"{self.address}/{workload.name}"

    def catch_up(self) -> None:
        """It writes nothing after it has answered."""

    def cpu(self) -> dict[str, float]:
        return {name: cpu_seconds(pid) for name, pid in self.pids.items()}

    def stored(self) -> int:
        return vacuumed_bytes(self.database_url) if self.database_url else 0


@contextmanager
def dbos(mock_url: str) -> Iterator[Peer]:
    home, port = cache_dir() / "peers" / f"dbos-{DBOS_VERSION}", free_port()
    packages = [f"dbos=={DBOS_VERSION}", "starlette", "uvicorn", "uvloop", "httptools", "urllib3"]
    _install(home, [sys.executable, "-m", "venv", home], [home / "bin/pip", "install", "--quiet", *packages])
    with running_postgres() as postgres:
        server = Path(__file__).with_name("dbos_server.py")
        command = [home / "bin/python", "-P", server, port, with_orders_table(postgres.url), mock_url, SECRET]
        with _serving(command, port) as (pid, address):
            yield Peer("DBOS", address, {"dbos": pid, "postgres": postgres.process.pid}, postgres.url)


@contextmanager
def node_red_server(mock_url: str) -> Iterator[Peer]:
    home, port = cache_dir() / "peers" / f"node-red-{NODE_RED_VERSION}", free_port()
    node = conda_bin("nodejs", "24")
    npm = [node / "node", node / "npm", "install", "--prefix", home, "--ignore-scripts", "--no-audit", "--no-fund"]
    _install(home, [*npm, f"node-red@{NODE_RED_VERSION}"])
    with open_directory() as data:
        (data / "settings.js").write_text(f"module.exports = {json.dumps(node_red.SETTINGS)}")
        (data / "flows.json").write_text(json.dumps(node_red.flows(mock_url)))
        command = [node / "node", home / "node_modules/node-red/red.js", "--no-telemetry", "-u", data, "-p", port]
        with _serving([*command, data / "flows.json"], port, NODE_ENV="production") as (pid, address):
            yield Peer("Node-RED", address, {"node-red": pid})


@contextmanager
def mock_api() -> Iterator[str]:
    with open_directory() as home:
        port = free_port()
        (home / "var/tmp/nginx").mkdir(parents=True)
        (home / "nginx.conf").write_text(
            f"{'user root;' if os.geteuid() == 0 else ''} daemon off; master_process off; pid nginx.pid; events {{}}"
            "http { access_log off; keepalive_requests 1000000;"
            f"server {{ listen 127.0.0.1:{port}; default_type application/json; return 200 '{MOCK_ANSWER}'; }} }}"
        )
        with _serving([tool("nginx"), "-p", home, "-c", home / "nginx.conf", "-e", "stderr"], port) as (_, address):
            yield address


def _install(home: Path, *commands: Sequence[object]) -> None:
    if not (done := home / ".installed").exists():
        home.mkdir(parents=True, exist_ok=True)
        for command in commands:
            subprocess.run([str(word) for word in command], check=True)
        done.touch()


@contextmanager
def _serving(command: Sequence[object], port: int, **env: str) -> Iterator[tuple[int, str]]:
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, env=os.environ | env) as process:

        def answers() -> bool:
            if process.poll() is not None:
                raise SystemExit(f"{command[0]} ended with status {process.returncode}")
            with suppress(httpx.TransportError):
                return httpx.post(f"{address}/chain10", json={"n": 0}, trust_env=False).is_success
            return False

        try:
            wait_for(answers)
            yield process.pid, address
        finally:
            process.kill()
