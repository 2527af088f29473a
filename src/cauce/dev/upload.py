"""`python -m cauce.dev.upload URL DATA FILES…` deploys what has changed, and prints each good file's workflow."""

import json
import logging
import sys
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import httpx

from cauce.dev.data_dir import DataDir
from cauce.service.logs import configure_logging
from cauce.workflow.definition.folders import connector_named_by
from cauce.workflow.definition.load import load_file
from cauce.workflow.definition.problems import DefinitionError, Problem, refusal
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps
from cauce.workflow.wording import no_such

log = logging.getLogger(__name__)

_PATIENCE_S = 60
_UPLOADS = "uploads"


def upload(gateway: httpx.Client, path: Path, limits: Limits, uploads: dict[str, str]) -> tuple[str, list[Problem]]:
    """The workflow's name, and its warnings. `uploads` holds a digest of what each workflow's file last deployed."""
    document = load_file(path, limits)
    name = document.get("name") if isinstance(document, dict) else None
    if not isinstance(name, str) or not name:
        raise refusal('expected an object with the key "name"')
    route, definition = f"/api/v1/workflows/{quote(name, safe='')}", dumps(document)
    digest = sha256(definition).hexdigest()
    live = _ask(gateway, "GET", route).json() if uploads.get(name) == digest else {}
    if "definition" in live and dumps(live["definition"]) != definition:
        log.info("%s has not changed, so version %s of %s stays live", path, live["version"], name)
        return name, []
    answer = _ask(gateway, "PUT", route, definition)
    body = answer.json()
    if not answer.is_success:
        problems = [Problem(error["path"], error["message"]) for error in body.get("errors", [])]
        raise DefinitionError(problems) if problems else refusal(body["detail"])
    uploads[name] = digest
    log.info("deployed %s, version %s, from %s", name, body["version"], path)
    return name, [Problem(warning["path"], warning["message"]) for warning in body["warnings"]]


def add_connector(gateway: httpx.Client, name: str, path: Path, limits: Limits) -> list[Problem]:
    """Its warnings."""
    try:
        with path.open("rb") as file:
            document = file.read(limits.max_payload_bytes + 1)
    except OSError as error:
        raise refusal(f"cannot read the file: {error.strerror}") from None
    if len(document) > limits.max_payload_bytes:
        raise refusal(f"it has more bytes than {limits.describe('max_payload_bytes')}")
    answer = _ask(gateway, "PUT", f"/api/v1/connectors/{quote(name, safe='')}", document)
    body = answer.json()
    if not answer.is_success:
        raise refusal(body["detail"])
    log.info("added the connector %s, version %s, from %s", name, body["version"], path)
    return [Problem(warning["path"], warning["message"]) for warning in body["warnings"]]


def _ask(gateway: httpx.Client, method: str, route: str, body: bytes | None = None) -> httpx.Response:
    """The services may still be starting, or restarting."""
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            answer = gateway.request(method, route, content=body, headers={"Content-Type": "application/json"})
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                return answer
        time.sleep(0.1)
    raise refusal(f"the services did not answer within {_PATIENCE_S} s; save the file to try again")


def main(url: str, data_dir: str, *files: str) -> None:
    configure_logging("dev", "info", "text")
    limits = Limits.read()
    warnings: dict[str, list[Problem]] = {}
    settled = set()
    data = DataDir(Path(data_dir))
    uploads = json.loads(data.remembered(_UPLOADS, lambda: "{}"))
    # Plain HTTP on loopback: there are no certificates to load.
    with httpx.Client(base_url=url, timeout=_PATIENCE_S, trust_env=False, verify=False) as gateway:
        gateway.headers["Authorization"] = f"Bearer {data.admin_token}"
        for file in files:
            try:
                if connector := connector_named_by(Path(file).name):
                    warnings[file] = add_connector(gateway, connector, Path(file), limits)
                    continue
                name, warnings[file] = upload(gateway, Path(file), limits, uploads)
                settled.add(no_such("workflow", name))
                print(json.dumps([file, name]))
            except DefinitionError as error:
                for problem in error.problems:
                    log.error("%s is not deployed: %s", file, problem)
    data.remember(_UPLOADS, json.dumps(uploads))
    for file, found in warnings.items():
        for warning in found:
            if warning.message not in settled:
                log.warning("%s: %s", file, warning)


if __name__ == "__main__":
    main(*sys.argv[1:])
