"""What the Kustomize overlays and the Compose file would run, and a way to run it on loopback."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from tests.operations.services import free_address
from tests.support.tools import tool

ROOT = Path(__file__).parents[2]
OVERLAYS = sorted(path.name for path in (ROOT / "deploy/k8s/overlays").iterdir())
MANUAL = (ROOT / "docs/kubernetes.md").read_text(encoding="utf-8")
POD_IP = "POD_IP"


@dataclass
class Container:
    arguments: list[str]
    env: dict[str, str]
    own_hosts: set[str]
    """What it calls itself."""
    ports: set[int]
    routes: dict[str, int]
    """The host:port addresses that lead to it, each with its port."""
    probes: list[tuple[int, str]]

    @property
    def service(self):
        return self.arguments[1]


def kubectl():
    return tool("kubectl", "kubernetes-client")


@cache
def rendered(overlay):
    return subprocess.check_output([kubectl(), "kustomize", ROOT / "deploy/k8s/overlays" / overlay], text=True)


def objects(overlay, *kinds):
    return [each for each in yaml.load_all(rendered(overlay), yaml.CSafeLoader) if each["kind"] in kinds]


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def kubernetes_containers(overlay, secrets):
    """`secrets` has a value for each (Secret, key)."""
    return [_from_pod(overlay, each["spec"]["template"], secrets) for each in objects(overlay, "Deployment")]


def _from_pod(overlay, pod, secrets):
    [container] = pod["spec"]["containers"]
    assert "command" not in container
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    routes = {
        f"{service['metadata']['name']}:{port['port']}": ports[port["targetPort"]]
        for service in objects(overlay, "Service")
        if selects({"matchLabels": service["spec"]["selector"]}, pod["metadata"]["labels"])
        for port in service["spec"]["ports"]
    }
    gets = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
    probes = [(ports[get["port"]], get["path"]) for get in gets]
    env = _pod_environment(overlay, container, secrets)
    return Container(container["args"], env, {"0.0.0.0", POD_IP}, set(ports.values()), routes, probes)


def _pod_environment(overlay, container, secrets):
    maps = {each["metadata"]["name"]: each["data"] for each in objects(overlay, "ConfigMap")}
    env = {
        name: value for source in container["envFrom"] for name, value in maps[source["configMapRef"]["name"]].items()
    }
    for variable in container["env"]:
        match variable:
            case {"value": value}:
                env[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], value)
            case {"valueFrom": {"secretKeyRef": {"optional": True}}}:
                pass
            case {"valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}:
                env[variable["name"]] = secrets[secret, key]
            case _:
                assert variable["valueFrom"] == {"fieldRef": {"fieldPath": "status.podIP"}}
                env[variable["name"]] = POD_IP
    return env


def compose_containers(dot_env):
    """As Compose itself reads the file, which needs no container engine."""
    command = [tool("docker-compose"), f"--file={ROOT / 'deploy/compose.yaml'}", f"--env-file={os.devnull}"]
    config = subprocess.check_output([*command, "config", "--format=json"], env={"PATH": os.defpath} | dot_env)
    return [_from_compose(name, each) for name, each in json.loads(config)["services"].items() if "build" in each]


def _from_compose(name, service):
    ports = {int(port) for port in service["expose"]}
    assert {port["target"] for port in service.get("ports", [])} <= ports
    port, path = re.search(r"127\.0\.0\.1:(\d+)(/\w+)", service["healthcheck"]["test"][-1]).groups()
    routes = {f"{name}:{each}": each for each in ports}
    return Container(service["command"], service["environment"], {"0.0.0.0"}, ports, routes, [(int(port), path)])


class Loopback:
    """Stands in for the network. Each declared port gets a free one, and an address that leads nowhere is an error."""

    def __init__(self, containers):
        self._ports = {(each.service, port): free_address() for each in containers for port in each.ports}
        self.routes = {name: self.address(each, port) for each in containers for name, port in each.routes.items()}

    def address(self, container, port):
        return self._ports[container.service, port]

    def environment(self, container):
        return {name: self._translate(container, value) for name, value in container.env.items()}

    def _translate(self, container, value):
        if not (address := re.fullmatch(r"([\w.-]+):(\d{1,5})", value)):
            return value
        return self.address(container, int(address[2])) if address[1] in container.own_hosts else self.routes[value]
