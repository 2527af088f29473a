"""The manifests' own commands and environment, run as processes, so that they cannot drift from the settings."""

import importlib
import re
import shlex
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import httpx
import pytest

from cauce.cli.serve import Service as ServiceName
from cauce.credentials.keyring import Keyring
from cauce.gateway.consent import CALLBACK_PATH
from cauce.workflow.limits import Limits
from tests.operations.manifests import (
    MANUAL,
    OVERLAYS,
    ROOT,
    Loopback,
    compose_containers,
    kubernetes_containers,
    objects,
    selects,
)
from tests.operations.services import Service, answers, api_client
from tests.support.definitions import chain, node
from tests.support.gateway import ADMIN_TOKEN
from tests.support.local import wait_for

UNUSED_DATABASE = "postgresql://unused"


def secrets(database_url):
    """Only those that the manual has the operator create."""
    values = {
        "cluster-token": "the-cluster-token",
        "admin-token": ADMIN_TOKEN,
        "credential-keys": Keyring.generate(),
        "password": "unused",
        "uri": database_url,
    }
    commands = re.findall(r"create secret generic (\S+)((?:.*\\\n)*.*)", MANUAL)
    return {(name, key): values[key] for name, flags in commands for key in re.findall(r"-literal=([\w-]+)=", flags)}


def containers_of(deployment, database_url):
    if deployment != "compose":
        return kubernetes_containers(deployment, secrets(database_url))
    values = {
        "POSTGRES_PASSWORD": "pw",
        "CAUCE_CLUSTER_TOKEN": "the-cluster-token",
        "CAUCE_ADMIN_TOKEN": ADMIN_TOKEN,
        "CAUCE_CREDENTIAL_KEYS": Keyring.generate(),
    }
    containers = compose_containers({name: values[name] for name in re.findall(r"^(\w+)=.*openssl", MANUAL, re.M)})
    for container in containers:
        if "CAUCE_DATABASE_URL" in container.env:
            assert container.env["CAUCE_DATABASE_URL"] == "postgresql://cauce:pw@postgres:5432/cauce"
            container.env["CAUCE_DATABASE_URL"] = database_url
    return containers


def settings_of(service):
    return importlib.import_module(f"cauce.{service}.main").Settings


@pytest.mark.parametrize("deployment", ["production", "compose"])
def test_the_services_start_pass_their_probes_and_run_workflows(deployment, database_url):
    containers = containers_of(deployment, database_url)
    network = Loopback(containers)
    [gateway] = (each for each in containers if each.service == "gateway")
    with ExitStack() as running:
        services = [running.enter_context(Service(each.arguments, network.environment(each))) for each in containers]
        for container, service in zip(containers, services, strict=True):
            service.wait_until_ready()
            for port, path in container.probes:
                wait_for(partial(answers, f"http://{network.address(container, port)}{path}"))
        api = running.enter_context(api_client(network.address(gateway, 8080)))

        workflow = chain(node("transform", output="{{approvalUrl('order', 'yes')}}"))
        api.put(f"/api/v1/workflows/{workflow['name']}", json=workflow)
        link = api.post(f"/webhooks/{workflow['name']}", json={}).json()
        assert link.startswith(gateway.env["CAUCE_PUBLIC_URL"] + "/approvals/")
        assert api.get(urlsplit(link).path).is_success
        assert httpx.get(api.base_url.join("/api/v1/runs"), trust_env=False).status_code == 401

        scheduled = chain(schedule="* * * * * *")
        api.put(f"/api/v1/workflows/{scheduled['name']}", json=scheduled)
        query = {"workflow": scheduled["name"], "status": "success"}
        wait_for(lambda: api.get("/api/v1/runs", params=query).json()["runs"])
        for service in sorted(services, key=lambda each: each.arguments[1] == "journal"):
            service.stop()


@pytest.mark.parametrize("deployment", [*OVERLAYS, "compose"])
def test_every_variable_is_a_setting_and_each_service_takes_its_own(deployment, monkeypatch):
    containers = containers_of(deployment, UNUSED_DATABASE)
    assert sorted(each.arguments for each in containers) == sorted(["serve", name] for name in ServiceName)
    models = [Limits, *map(settings_of, ServiceName)]
    known = {f"CAUCE_{name.upper()}" for model in models for name in model.__struct_fields__}
    for container in containers:
        assert container.env.keys() - {"POD_IP"} <= known
        with monkeypatch.context() as patch:
            for name, value in container.env.items():
                patch.setenv(name, value)
            assert settings_of(container.service).read().cluster_tokens


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_network_policies_admit_only_the_callers_that_each_service_has(overlay):
    pods = {
        (labels := each["spec"]["template"]["metadata"]["labels"])["app.kubernetes.io/component"]: labels
        for each in objects(overlay, "Deployment")
    }

    def callers(service):
        policies = [each["spec"] for each in objects(overlay, "NetworkPolicy")]
        applying = [each for each in policies if selects(each["podSelector"], pods[service])]
        assert applying
        rules = [rule for policy in applying for rule in policy["ingress"] if {"port": "grpc"} in rule["ports"]]
        selectors = [peer["podSelector"] for rule in rules for peer in rule["from"] if "podSelector" in peer]
        return {name for name, labels in pods.items() if any(selects(each, labels) for each in selectors)}

    for service in ("journal", "history"):
        assert callers(service) == {name for name in pods if service in settings_of(name).__struct_fields__}
    assert callers("engine") == {"engine", "gateway", "scheduler"}
    assert callers("scheduler") == {"gateway"}


def test_the_ingress_exposes_only_what_outsiders_need():
    [ingress], [settings] = objects("production", "Ingress"), objects("production", "ConfigMap")
    [rule] = ingress["spec"]["rules"]
    paths = [path["path"] for path in rule["http"]["paths"]]
    assert paths == ["/webhooks", "/approvals", "/forms", "/auth", "/chat", "/oauth"]
    # A namespace's addresses have one more segment, as in /oauth/billing/callback.
    assert {path["pathType"] for path in rule["http"]["paths"]} == {"Prefix"}
    assert CALLBACK_PATH.startswith("/oauth/")
    assert settings["data"]["CAUCE_PUBLIC_URL"] == f"https://{rule['host']}"
    [gateway] = (each for each in containers_of("production", UNUSED_DATABASE) if each.service == "gateway")
    assert gateway.env["CAUCE_HTTP_LISTEN"] == f"0.0.0.0:{gateway.routes['cauce-gateway:8080']}"


def test_the_image_copies_only_files_that_exist_and_are_in_its_context():
    context = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    copies = re.findall(r"^COPY (?!--from)(.+)", (ROOT / "Dockerfile").read_text(), re.M)
    sources = [source for copy in copies for source in shlex.split(copy)[:-1]]
    assert sources
    for source in sources:
        assert (ROOT / source).exists()
        assert source.partition("/")[0] in context
