"""Services as an operator runs them: a process each, set by its environment, and watched through its probes."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from cauce.credentials.keyring import Keyring
from tests.support.cluster import CAUCE
from tests.support.gateway import ADMIN_TOKEN, bearer
from tests.support.local import PATIENCE_S, free_port, wait_for

_PROBE = httpx.Client(trust_env=False, timeout=PATIENCE_S)


def free_address():
    return f"127.0.0.1:{free_port()}"


def answers(url):
    with suppress(httpx.TransportError):
        return _PROBE.get(url).is_success
    return False


def api_client(address, token=ADMIN_TOKEN):
    """Raises on any answer that is no success."""
    hooks = {"response": [lambda answer: answer.is_success or _fail(answer)]}
    return httpx.Client(
        base_url=f"http://{address}", headers=bearer(token), event_hooks=hooks, timeout=PATIENCE_S, trust_env=False
    )


def _fail(answer):
    raise AssertionError(f"{answer.url} answered {answer.status_code}: {answer.read().decode()}")


def variables(**settings):
    return {f"CAUCE_{name.upper()}": str(value) for name, value in settings.items()}


class Service:
    """A context manager around `cauce ARGUMENTS`. What it prints is shown with a test that fails."""

    def __init__(self, arguments, env):
        self.arguments, self.env = arguments, env

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("ab")
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        print(f"--- {' '.join(self.arguments)}\n{self.output[-4000:]}")
        self._log.close()

    @property
    def command(self):
        return [CAUCE, *self.arguments]

    def start(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CAUCE_", "OTEL_"))}
        self.process = subprocess.Popen(self.command, env=inherited | self.env, stdout=self._log, stderr=self._log)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def probe(self, path):
        assert self.process.poll() is None, self.output
        return answers(f"http://{self.env['CAUCE_HEALTH_LISTEN']}{path}")

    def wait_until_ready(self):
        wait_for(lambda: self.probe("/readyz"))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_S) == 0, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def refusal(self):
        """The one line with which it gave up."""
        assert self.process.wait(PATIENCE_S) == 2, self.output
        [line] = self.output.splitlines()
        return line


class Stack:
    """A context manager: `replicas` each of journal, engine, history and gateway, with tokens required."""

    def __init__(self, database_url, *, replicas=1, schedulers=0, keys=None, env=None):
        self.keys = keys or Keyring.generate()
        self._listen = {name: [free_address() for _ in range(replicas)] for name in ("journal", "history")}
        self._replicas, self._schedulers = replicas, schedulers
        self._cleanup = ExitStack()
        self._env = (env or {}) | variables(
            database_url=database_url,
            credential_keys=self.keys,
            cluster_token="the-cluster-token",
            admin_token=ADMIN_TOKEN,
            allowed_networks="127.0.0.1/32",
            log_level="warning",
            **{name: ",".join(addresses) for name, addresses in self._listen.items()},
        )

    def __enter__(self):
        with self._cleanup:
            self.journals = [self.launch("journal", listen=address) for address in self._listen["journal"]]
            self.histories = [self.launch("history", listen=address) for address in self._listen["history"]]
            self.engines = [self.launch("engine") for _ in range(self._replicas)]
            self.gateways = [self.launch("gateway") for _ in range(self._replicas)]
            self.schedulers = [self.launch("scheduler") for _ in range(self._schedulers)]
            self.addresses = [gateway.env["CAUCE_HTTP_LISTEN"] for gateway in self.gateways]
            self.api = self._cleanup.enter_context(api_client(self.addresses[0]))
            self.wait_until_ready()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def services(self):
        return [*self.journals, *self.histories, *self.engines, *self.gateways, *self.schedulers]

    def launch(self, name, **settings):
        """One more process, which ends with the stack."""
        addresses = variables(listen=free_address(), health_listen=free_address(), http_listen=free_address())
        return self._cleanup.enter_context(Service(["serve", name], self._env | addresses | variables(**settings)))

    def wait_until_ready(self):
        for service in self.services:
            service.wait_until_ready()

    def deploy(self, workflow):
        return self.api.put(f"/api/v1/workflows/{workflow['name']}", json=workflow).json()["name"]

    def run(self, workflow, **request):
        return self.api.post(f"/api/v1/workflows/{workflow}/runs", json=request).json()

    def statuses(self, workflow):
        """Of each run in history, by its id."""
        found, query = {}, {"workflow": workflow, "pageSize": 1000}
        while True:
            page = self.api.get("/api/v1/runs", params=query).json()
            found |= {run["workflowId"]: run["status"] for run in page["runs"]}
            if not page["nextPageToken"]:
                return found
            query["pageToken"] = page["nextPageToken"]

    def wait_for_success(self, workflow, run_ids):
        """Until history holds these runs of the workflow and no other, each a success."""
        expected = dict.fromkeys(run_ids, "success")
        with suppress(AssertionError):
            wait_for(lambda: self.statuses(workflow) == expected)
        assert self.statuses(workflow) == expected
