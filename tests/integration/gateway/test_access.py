import re

import grpc
import psycopg
import pytest
from psycopg import sql

from cauce.gateway.rpc.services import SERVICES
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN, bearer
from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply

SCOPES = ("read", "run", "worker", "admin")


@pytest.fixture(scope="module")
def tokens(gateway):
    return {scope: gateway.token(scope) for scope in SCOPES}


def scope_of_route(method, path):
    if re.search(
        "^/(tokens|audit|people|members|partitions|credentials[:/]|rehearse|plan|draft-runs)|/(test|pause|resume)$",
        path,
    ) or method in (
        "PUT",
        "DELETE",
    ):
        return "admin"
    return "read" if method == "GET" or path in ("/validate", "/preview", "/rename") else "run"


def scope_of_rpc(name):
    by_name = {
        "Task": "worker",
        "^(Get|List|Count|Watch|Validate|Download)": "read",
        "^(Start|Cancel|Retry|Publish|Answer|Upload|Migrate|Stop|Backfill)": "run",
    }
    return next((scope for pattern, scope in by_name.items() if re.search(pattern, name)), "admin")


def test_every_route_refuses_a_missing_token_and_a_wrong_scope(gateway, tokens):
    paths = gateway.anonymous.get("/api/v1/openapi.json").json()["paths"]
    routes = [(method.upper(), path.removeprefix("/api/v1")) for path in paths for method in paths[path]]
    assert len(routes) > 30
    for method, path in routes:
        url = "/api/v1" + re.sub(r"{\w+}", "0", path)
        for headers in ({}, bearer("wrong"), bearer(tokens["admin"][:-1] + "!")):
            assert gateway.anonymous.request(method, url, headers=headers).status_code == 401, (method, path)
        statuses = {s: gateway.anonymous.request(method, url, headers=bearer(tokens[s])).status_code for s in SCOPES}
        admitted = {scope for scope, status in statuses.items() if status not in (401, 403)}
        assert admitted == (set(SCOPES) if path == "/whoami" else {"admin", scope_of_route(method, path)}), path


def test_every_rpc_refuses_a_missing_token_and_a_wrong_scope(gateway, tokens):
    def code(path, token):
        call = gateway.channel.unary_stream(path)(b"", metadata=[("authorization", f"Bearer {token}")] if token else [])
        try:
            list(call)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    for service in SERVICES:
        for method in service.methods:
            path = f"/{service.full_name}/{method.name}"
            assert code(path, None) == code(path, "wrong") == "UNAUTHENTICATED", path
            codes = {scope: code(path, token) for scope, token in tokens.items()}
            admitted = {scope for scope in SCOPES if codes[scope] != "PERMISSION_DENIED"}
            assert admitted == {"admin", scope_of_rpc(method.name)}, path
            assert codes["admin"] in ("OK", "INVALID_ARGUMENT", "NOT_FOUND") or method.client_streaming, path


def test_a_token_is_listed_without_its_secret_until_it_is_revoked_on_any_gateway(gateway, cluster):
    def who(token=None):
        return gateway.anonymous.get("/api/v1/whoami", headers=bearer(token or created["token"]))

    created = gateway.api("POST", "/tokens", {"name": "ci", "scopes": ["run", "read"]})
    assert (
        who().json().items()
        >= {"name": "ci", "scopes": ["read", "run"], "tokenRequired": True, "publicUrl": None}.items()
    )
    assert who(created["token"][:-43] + "A" * 43).status_code == 401
    (listed,) = (each for each in gateway.api("GET", "/tokens?pageSize=1000")["tokens"] if each["id"] == created["id"])
    assert listed.keys() == {"id", "name", "scopes", "role", "namespace", "expiresAt", "createdAt", "lastUsedAt"}
    cluster.http.delete(f"/api/v1/tokens/{created['id']}").raise_for_status()
    wait_for(lambda: who().status_code == 401)


@pytest.mark.parametrize(
    "foreign",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example:80"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_dev_waives_tokens_only_for_this_machine(cluster, foreign):
    by_token, open_to_all = (cluster.deploy(chain(webhook={"auth": auth})) for auth in ("token", "none"))
    assert cluster.http.get("/api/v1/whoami", headers={"Origin": cluster.url}).json()["tokenRequired"] is False
    assert cluster.http.get("/api/v1/whoami", headers=foreign).status_code == 403
    assert cluster.http.get(f"/webhooks/{by_token}", headers=foreign).status_code == 403
    assert cluster.http.get(f"/webhooks/{open_to_all}", headers=foreign).status_code == 200


def dump(database_url):
    """Every row of every table as text, with binary columns in hex."""
    tables = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
    with psycopg.connect(database_url) as connection:
        queries = [sql.SQL("SELECT t::text FROM {} t").format(sql.Identifier(*t)) for t in connection.execute(tables)]
        return "\n".join(row for query in queries for (row,) in connection.execute(query))


def test_secrets_that_a_run_used_are_nowhere(gateway, cluster):
    outgoing, incoming, marker = unique("outgoing"), unique("incoming"), unique("marker")
    token = gateway.token("run")
    with MockApi() as api:
        url = api.route("/echo", reply({"youSent": outgoing}))
        call = node("http", url=url, credential=gateway.credential(type="bearer", token=outgoing))
        door = {"auth": "header", "credential": gateway.credential(type="header", name="X-Door", value=incoming)}
        hook = gateway.hook(call, node("logger", message="{{_input}} {{_request}}"), webhook=door)
        response = gateway.anonymous.post(hook, json={"m": marker}, headers={"X-Door": incoming} | bearer(token))
        assert api.requests[0].headers["Authorization"] == f"Bearer {outgoing}"
    run = f"/runs/{response.raise_for_status().headers['Cauce-Run-Id']}"
    logs = str([gateway.api("GET", f"/partitions/{partition}/log") for partition in (1, 2)])
    shown = str([gateway.api("GET", path) for path in (run, f"{run}/traces", "/credentials")])
    stored = dump(cluster.database_url)
    assert marker in logs
    assert marker in shown
    assert marker.encode().hex() in stored
    assert not re.search("ciphertext|'sha256'", logs)
    everything = "\n".join([response.text, logs, shown, stored, gateway.output, cluster.output])
    for secret in (outgoing, incoming, token[-43:], ADMIN_TOKEN):
        assert secret not in everything
        assert secret.encode().hex() not in everything


def test_a_secret_written_into_a_node_is_redacted_from_its_request(gateway):
    with MockApi() as api:
        call = node("http", url=api.route("/a"), headers={"Authorization": "Bearer written", "X-Id": "7"})
        run = gateway.start(gateway.deploy(chain(call)), wait=True)["workflowId"]
    headers = gateway.api("GET", f"/runs/{run}")["steps"][1]["request"]["headers"]
    assert {name.lower(): value for name, value in headers.items()}.items() >= {
        "authorization": "***",
        "x-id": "7",
    }.items()
