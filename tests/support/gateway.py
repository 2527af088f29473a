"""A gateway as production runs it, with tokens required, in front of a `DevCluster`'s other services."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import grpc
import httpx

from tests.support.definitions import chain, unique
from tests.support.local import PATIENCE_S, free_port, wait_for

ADMIN_TOKEN = "the-admin-token-of-these-tests"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Gateway:
    """A context manager. `http` sends the admin token and `anonymous` none; `settings` become CAUCE_* variables."""

    def __init__(self, cluster, *, trust=None, **settings):
        self.port, self.grpc_address = free_port(), f"127.0.0.1:{free_port()}"
        self.url = f"{'https' if trust else 'http'}://127.0.0.1:{self.port}"
        self._trust = trust
        self._output = cluster.home / f"gateway-{self.port}.txt"
        self._settings = {
            "http_listen": f"127.0.0.1:{self.port}",
            "listen": self.grpc_address,
            "journal": cluster.services("journal")[0]["address"],
            "history": cluster.services("history")[0]["address"],
            "scheduler": cluster.services("scheduler")[0]["address"],
            "cluster_token": cluster.secret("cluster-token"),
            "credential_keys": cluster.secret("credential-keys"),
            "admin_token": ADMIN_TOKEN,
            "log_level": "debug",
        } | settings

    def __enter__(self):
        env = os.environ | {f"CAUCE_{name.upper()}": str(value) for name, value in self._settings.items()}
        client = {"base_url": self.url, "timeout": PATIENCE_S, "trust_env": False, "verify": self._trust or False}
        with ExitStack() as cleanup:
            output = cleanup.enter_context(self._output.open("wb"))
            command = [sys.executable, "-m", "cauce.service", "gateway"]
            self.process = cleanup.enter_context(subprocess.Popen(command, env=env, stdout=output, stderr=output))
            cleanup.callback(self.process.terminate)
            self.http = cleanup.enter_context(httpx.Client(headers=bearer(ADMIN_TOKEN), **client))
            self.anonymous = cleanup.enter_context(httpx.Client(**client))
            self.channel = cleanup.enter_context(
                grpc.insecure_channel(self.grpc_address, [("grpc.enable_http_proxy", 0)])
            )
            wait_for(self._ready)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _ready(self):
        assert self.process.poll() is None, self.output
        with suppress(httpx.TransportError):
            return self.anonymous.get("/readyz").is_success

    @property
    def output(self):
        return self._output.read_text(errors="replace")

    def api(self, method, path, json=None, **request):
        """The JSON of an answer that must be a success."""
        answer = self.http.request(method, f"/api/v1{path}", json=json, **request)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def deploy(self, workflow):
        return self.api("PUT", f"/workflows/{workflow['name']}", workflow)["name"]

    def hook(self, *nodes, **top):
        """The webhook path of a new workflow."""
        return f"/webhooks/{self.deploy(chain(*nodes, **top))}"

    def credential(self, **fields):
        return self.api("PUT", f"/credentials/{unique('c')}", fields)["name"]

    def token(self, *scopes):
        return self.api("POST", "/tokens", {"name": "test", "scopes": scopes})["token"]

    def start(self, workflow, **request):
        return self.api("POST", f"/workflows/{workflow}/runs", request)
