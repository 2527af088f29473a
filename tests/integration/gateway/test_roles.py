"""Every way into the gateway, against every role and a foreign namespace. What this file does not know fails it."""

import re
from typing import get_args, get_type_hints

import grpc
import pytest

from cauce.gateway.mcp.authoring import TOOLS
from cauce.gateway.operations import OPERATIONS
from cauce.gateway.operations.finding import Cause
from cauce.gateway.operations.operation import View
from cauce.gateway.operations.run_views import RunError, WaitingOn
from cauce.gateway.policy import RULES
from cauce.gateway.rpc.services import SERVICES
from cauce.gateway.web import app
from cauce.gateway.web.probes import Probes
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN, bearer
from tests.support.local import wait_for

ROLES = ("viewer", "approver", "operator", "editor", "owner", "admin")
ADDED_BY_ROLE = {
    "anyone": "who_am_i list_namespaces get_namespace",
    "viewer": """get_cluster get_overview get_workflow list_workflows list_versions get_source_file get_run watch_run
        list_runs count_runs list_failures list_steps list_nodes get_run_definition preview_retry
        list_holds list_schedules list_triggers get_operation list_operations list_operation_runs
        list_credentials list_credential_uses list_connectors get_connector get_connector_operation search_connectors
        get_schema list_modules list_trigger_types list_credential_types validate_workflow rename_in_workflow
        preview_template get_connector_document""",
    "approver": """list_approvals count_approvals get_approval get_approval_form decide fill_approval_form
        download_file stream_file list_rows""",
    "operator": """list_traces list_variables get_variable get_session start_run start_and_show_run cancel_run retry_run
        publish_message upload_file pause_workflow resume_workflow pause_credential resume_credential list_tools
        call_tool get_tool_call migrate_run backfill start_operation stop_operation""",
    "editor": """deploy_workflow delete_workflow put_variable delete_variable delete_session add_connector
        delete_connector start_draft_run test_workflow rehearse_workflow export_run activate_tasks extend_task
        complete_task fail_task plan_workflow""",
    "owner": """get_credential put_credential delete_credential authorize_credential test_credential create_token
        list_tokens revoke_token list_audit list_members put_member delete_member""",
    "admin": "put_namespace delete_namespace reseal_credentials read_log list_people revoke_sessions",
}
LEAST_ROLE = {name: role for role, names in ADDED_BY_ROLE.items() for name in names.split()}
CHANGING_NOTHING = {"validate_workflow", "rename_in_workflow", "preview_template", "rehearse_workflow", "plan_workflow"}
SURFACES = {
    "api": "operations",
    "mcp": "operations",
    "mcp-authoring": "operations",
    "webhooks": "as its workflow says",
    "forms": "as its workflow says",
    "chat": "as its workflow says",
    "approvals": "a sealed link",
    "auth": "see test_sign_in.py",
    "oauth": "a sealed state",
}
OPEN_TO_ALL = {"/healthz", "/readyz", "/statusz", "/metrics"}
MCP = {"Accept": "application/json, text/event-stream"}


def admitted(name):
    return set(ROLES[0 if LEAST_ROLE[name] == "anyone" else ROLES.index(LEAST_ROLE[name]) :])


def make_namespace(gateway):
    return gateway.api("PUT", f"/namespaces/{unique('team')}", {})["name"]


def token_in(gateway, namespace, **terms):
    return gateway.api("POST", "/tokens", {"name": "test", **terms}, headers={"Cauce-Namespace": namespace})["token"]


@pytest.fixture(scope="module")
def team(gateway):
    return make_namespace(gateway)


@pytest.fixture(scope="module")
def callers(gateway, team):
    """The headers of each role in the team, and of those who own other things and ask for the team's."""
    tokens = {role: token_in(gateway, team, role=role) for role in ROLES[:-1]} | {
        "admin": ADMIN_TOKEN,
        "foreign owner": token_in(gateway, make_namespace(gateway), scopes=["admin"]),
        "foreign default": gateway.token("read", "run", "worker"),
    }
    return {name: bearer(token) | {"Cauce-Namespace": team} for name, token in tokens.items()}


def expected(name, callers, refused, foreign):
    return {
        caller: foreign if caller.startswith("foreign") else "admitted" if caller in admitted(name) else refused
        for caller in callers
    }


def test_every_operation_and_surface_is_known():
    names = [each.handler.__name__ for each in OPERATIONS]
    assert len(names) == len(set(names)), "rules go by the handlers' names"
    assert set(names) ^ RULES.keys() == set(), "give these a rule in gateway/policy.py"
    assert set(names) ^ LEAST_ROLE.keys() == set(), "say above which role may call these"
    assert app._SURFACES.keys() == SURFACES.keys(), "test below who gets in, and list it above"
    assert Probes(None, None).by_path.keys() == OPEN_TO_ALL, "these take no token, so they may tell of no namespace"


def test_whatever_may_change_something_is_audited():
    changing = (each for each in OPERATIONS if any(not route.startswith("GET") for route in each.routes))
    assert {each.handler.__name__ for each in changing if not each.rule.action} == CHANGING_NOTHING


def test_whatever_shows_a_viewer_part_of_a_run_hides_its_data():
    def parts(kind, around=()):
        yield kind
        members = get_type_hints(kind).values() if isinstance(kind, type) and issubclass(kind, View) else get_args(kind)
        for member in members:
            if member not in around:
                yield from parts(member, (*around, kind))

    showing = [each for each in OPERATIONS if any(p in (RunError, WaitingOn, Cause) for p in parts(each.response))]
    open_to_viewers = {each.handler.__name__: each.rule for each in showing if each.rule.role in ROLES[:2]}
    assert "list_schedules" in open_to_viewers
    assert [name for name, rule in open_to_viewers.items() if not rule.holds_data] == []


def test_an_operation_is_audited_with_its_filter_but_not_what_that_searches_for(gateway, callers):
    chosen = {"workflow": "orders", "search": "a-private-sum", "workflowIds": ["a", "b"]}
    id = gateway.api("POST", "/operations", {"action": "cancel", "filter": chosen}, headers=callers["operator"])["id"]
    [event] = gateway.api("GET", f"/audit?target={id}", headers=callers["owner"])["events"]
    assert event["details"]["filter"] == {"workflow": "orders", "search": "***", "workflowIds": 2}


def test_every_route(gateway, team, callers):
    def fate(answer):
        if answer.status_code == 404 and answer.json()["detail"] == f'there is no namespace "{team}"':
            return 404
        return answer.status_code if answer.status_code in (401, 403, 500) else "admitted"

    for operation in OPERATIONS:
        if LEAST_ROLE[name := operation.handler.__name__] != "anyone":
            for method, path in map(str.split, operation.routes):
                url = "/api/v1" + re.sub(r"{\w+}", "-", path) + "?unknown=field"
                body = {"unknown": "field"} if method in ("POST", "PUT") else None
                found = {
                    c: fate(gateway.anonymous.request(method, url, json=body, headers=callers[c])) for c in callers
                }
                assert found == expected(name, callers, 403, 404), (method, path)


def test_every_rpc(gateway, team, callers):
    def fate(path, headers):
        try:
            list(gateway.channel.unary_stream(path)(b"", metadata=[(k.lower(), v) for k, v in headers.items()]))
        except grpc.RpcError as error:
            if error.code().name in ("PERMISSION_DENIED", "UNAUTHENTICATED", "INTERNAL") or team in error.details():
                return error.code().name
        return "admitted"

    names = {each.rpc: each.handler.__name__ for each in OPERATIONS}
    for service in SERVICES:
        for method in service.methods:
            found = {c: fate(f"/{service.full_name}/{method.name}", callers[c]) for c in callers}
            assert found == expected(names[method.name], callers, "PERMISSION_DENIED", "NOT_FOUND"), method.name


def test_every_mcp_tool(gateway, callers):
    def ask(path, headers, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return gateway.anonymous.post(path, json=message, headers=headers | MCP)

    def fate(answer):
        return 404 if answer.status_code == 404 else "refused" if "this needs" in answer.text else "admitted"

    for name in TOOLS:
        found = {c: fate(ask("/mcp-authoring", callers[c], "tools/call", name=name)) for c in callers}
        assert found == expected(name, callers, "refused", 404), name
    for role in ROLES:
        listed = ask("/mcp-authoring", callers[role], "tools/list").json()["result"]["tools"]
        assert {tool["name"] for tool in listed} == {name for name in TOOLS if role in admitted(name)}
    tool = chain(triggers={"tool": {"type": "mcp"}}, description="A tool.")
    gateway.api("PUT", f"/workflows/{tool['name']}", tool, headers=callers["editor"])
    for method, params in (("tools/list", {}), ("tools/call", {"name": tool["name"], "arguments": {}})):
        found = {c: fate(ask("/mcp", callers[c], method, **params)) for c in callers}
        assert found == expected("call_tool", callers, "refused", 404), method


@pytest.mark.parametrize("surface", ["webhooks", "forms", "chat"])
def test_a_public_address_that_asks_for_a_token(gateway, team, callers, surface):
    flow = chain(webhook={"auth": "token"}, triggers={kind: {"type": kind} for kind in ("form", "chat")})
    gateway.api("PUT", f"/workflows/{flow['name']}", flow, headers=callers["editor"])
    found = {c: gateway.anonymous.get(f"/{surface}/{team}/{flow['name']}", headers=callers[c]) for c in callers}
    found = {caller: "admitted" if answer.is_success else answer.status_code for caller, answer in found.items()}
    assert found == expected("start_run", callers, 403, 404)


def test_a_caller_learns_only_of_its_own_namespace(gateway, team, callers):
    def get(path, caller):
        return gateway.anonymous.get(f"/api/v1{path}", headers={"Authorization": callers[caller]["Authorization"]})

    assert get("/whoami", "viewer").json()["namespaces"] == {team: "viewer"}
    assert [each["name"] for each in get("/namespaces", "viewer").json()["namespaces"]] == [team]
    assert [get(f"/namespaces/{team}", role).json()["env"] for role in ("operator", "editor")] == [None, {}]
    assert get(f"/namespaces/{team}", "foreign owner").json()["detail"] == f'there is no namespace "{team}"'
    assert get("/workflows", "owner").status_code == 404
    assert gateway.anonymous.get("/api/v1/audit?allNamespaces=true", headers=callers["owner"]).status_code == 403
    assert {each["namespace"] for each in gateway.api("GET", "/audit", headers=callers["owner"])["events"]} == {team}


def test_an_owner_reaches_no_token_beyond_the_namespace(gateway):
    owner = bearer(token_in(gateway, "default", role="owner"))
    of_cluster = gateway.api("POST", "/tokens", {"name": "root", "scopes": ["admin"]})
    made = gateway.api("POST", "/tokens", {"name": "mine", "scopes": ["admin"]}, headers=owner)
    assert (of_cluster["namespace"], made["namespace"]) == (None, "default")
    assert gateway.anonymous.post("/api/v1/credentials:reseal", headers=bearer(made["token"])).status_code == 403
    assert gateway.anonymous.delete(f"/api/v1/tokens/{of_cluster['id']}", headers=owner).status_code == 404
    assert {t["namespace"] for t in gateway.api("GET", "/tokens?pageSize=1000", headers=owner)["tokens"]} == {"default"}
    assert (
        gateway.anonymous.post("/api/v1/tokens", json={"name": "a", "role": "admin"}, headers=owner).status_code == 422
    )


def test_a_namespace_takes_its_tokens_with_it(gateway):
    token = token_in(gateway, team := make_namespace(gateway), role="owner")
    gateway.api("DELETE", f"/namespaces/{team}")
    assert gateway.anonymous.get("/api/v1/whoami", headers=bearer(token)).status_code == 401


def test_a_viewer_sees_runs_without_their_data(gateway, callers):
    def everything(role):
        answers = (gateway.anonymous.get(f"/api/v1{path}", headers=callers[role]) for path in paths)
        return "\n".join(answer.text for answer in answers if answer.is_success)

    secret, runs = unique("salary"), []
    endings = [
        (node("fail", message="{{text}}"), "error"),
        (node("wait", message="paid", key="{{text}}"), "waiting"),
        (node("approval", title="{{text}}", details="{{text}}"), "waiting"),
        (node("transform", output="{{text}}"), "success"),
    ]
    for last, status in endings:
        flow = chain(node("logger", message="{{text}}"), last)
        gateway.api("PUT", f"/workflows/{flow['name']}", flow, headers=callers["editor"])
        started = gateway.api(
            "POST", f"/workflows/{flow['name']}/runs", {"input": {"text": secret}}, headers=callers["operator"]
        )
        runs.append(run := started["workflowId"])
        wait_for(lambda r=run, s=status: gateway.api("GET", f"/runs/{r}", headers=callers["viewer"])["status"] == s)
    routes = [route.removeprefix("GET ") for each in OPERATIONS for route in each.routes if route.startswith("GET")]
    paths = {route.replace("{workflowId}", run) for route in routes for run in runs}
    assert secret in everything("operator")
    assert secret not in (seen := everything("viewer"))
    assert all(run in seen for run in runs)
