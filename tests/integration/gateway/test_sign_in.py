"""Sessions, against a provider that says whatever a test wants. The console's tests sign in at a real one."""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

import grpc
import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from cauce.gateway.sign_in.surface import ROUTES
from cauce.v1.workflow_pb2 import ListWorkflowsRequest
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.cluster import CAUCE
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN, Gateway, bearer
from tests.support.local import PATIENCE_S, wait_for
from tests.support.mock_api import MockApi, reply

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "k"}) for _ in range(2))
PUBLIC_URL = "https://cauce.example"
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture(scope="module")
def provider():
    with MockApi() as api:
        endpoints = {f"{name}_endpoint": f"{api.url}/{name}" for name in ("authorization", "token")}
        keys = api.route("/keys", reply({"keys": [KEY.as_dict(private=False)]}))
        api.route("/.well-known/openid-configuration", reply({"issuer": api.url, "jwks_uri": keys, **endpoints}))
        yield api


def settings(provider):
    roles = "group:devs=editor, group:staff=viewer, group:finance=approver"
    return {"oidc_issuer": provider.url, "oidc_client_id": "cauce", "public_url": PUBLIC_URL, "oidc_roles": roles}


@pytest.fixture(scope="module")
def gateway(cluster, provider):
    with Gateway(cluster, **settings(provider)) as running:
        yield running


def signed(provider, key=KEY, **claims):
    now = int(time.time())
    usual = {"iss": provider.url, "aud": "cauce", "iat": now, "exp": now + 600}
    return jwt.encode({"alg": "RS256", "kid": "k"}, usual | claims, key)


def come_back(gateway, provider, then="/", *, with_cookie=True, **claims):
    """The answer to the provider's redirect. The cookies are `Secure`, so they are carried by hand."""
    sent = httpx.get(f"{gateway.url}/auth/login", params={"next": then, "moved": 1}, trust_env=False)
    asked = dict(parse_qsl(urlsplit(sent.headers["location"]).query))
    assert asked.items() >= {"code_challenge_method": "S256", "redirect_uri": f"{PUBLIC_URL}/auth/callback"}.items()
    token = signed(provider, **{"sub": unique("s"), "nonce": asked["nonce"]} | claims)
    provider.route("/token", reply({"access_token": "a", "token_type": "Bearer", "id_token": token}))
    headers = {"Cookie": sent.headers["set-cookie"].partition(";")[0]} if with_cookie else {}
    answer = {"code": "c", "state": asked["state"]}
    return httpx.get(
        f"{gateway.url}/auth/callback", params=answer, headers=headers, trust_env=False, timeout=PATIENCE_S
    )


@pytest.fixture
def sign_in(gateway, provider):
    with ExitStack() as clients:

        def browser(*groups, at=gateway, **claims):
            name = f"{unique('p')}@example.com"
            cookie = come_back(at, provider, email=name, groups=groups, **claims).headers.get_list("set-cookie")[0]
            headers = {"Cookie": cookie.partition(";")[0]} | OWN_PAGE
            client = httpx.Client(base_url=gateway.url, headers=headers, trust_env=False, timeout=PATIENCE_S)
            client.name, client.cookie = name, cookie
            return clients.enter_context(client)

        yield browser


def role_of(browser):
    answer = browser.get("/api/v1/whoami")
    return answer.json()["role"] if answer.is_success else answer.status_code


def test_groups_give_the_highest_of_their_roles_and_the_sign_in_is_audited(gateway, sign_in):
    ada = sign_in("staff", "devs")
    assert ada.cookie.startswith("__Host-")
    assert set(ada.cookie.split("; ")[1:]) == {"Max-Age=43200", "Path=/", "HttpOnly", "SameSite=Lax", "Secure"}
    assert [role_of(each) for each in (ada, sign_in("staff"), sign_in("Devs"))] == ["editor", "viewer", None]
    assert sign_in().get("/api/v1/workflows").status_code == 404
    flow = chain()
    ada.put(f"/api/v1/workflows/{flow['name']}", json=flow).raise_for_status()
    ada.post(f"/api/v1/workflows/{flow['name']}/runs").raise_for_status()
    assert (ada.post("/auth/logout").status_code, role_of(ada)) == (204, 401)
    events = gateway.api("GET", "/audit", params={"actor": ada.name})["events"]
    assert [each["action"] for each in events] == ["session.end", "run.start", "workflow.deploy", "session.begin"]


@pytest.mark.parametrize(
    "fault",
    [
        {"key": OTHER_KEY},
        {"nonce": "old"},
        {"aud": "other"},
        {"iss": "https://other"},
        {"exp": 1},
        {"with_cookie": False},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_an_answer_that_does_not_fit_signs_nobody_in(gateway, provider, fault):
    answer = come_back(gateway, provider, **fault)
    assert answer.status_code in (400, 502)
    assert "set-cookie" not in answer.headers


def test_only_an_own_page_is_returned_to(gateway, provider):
    wishes = ("/runs?status=error", "//other.example", "/\\other.example", "https://other.example", "/\t/other")
    assert [come_back(gateway, provider, wish).headers["location"] for wish in wishes] == [wishes[0], *"////"]


def test_an_unverified_address_is_no_name(sign_in):
    assert sign_in(sub="mallory", email_verified=False).get("/api/v1/whoami").json()["name"] == "mallory"


def test_another_site_cannot_use_a_session(gateway, sign_in):
    cookie = {"Cookie": sign_in("devs").headers["Cookie"]}

    def status(method, path, **headers):
        return gateway.anonymous.request(method, path, headers=cookie | headers).status_code

    for method, path in (("GET", "/api/v1/workflows"), ("POST", "/api/v1/messages"), ("POST", "/auth/logout")):
        assert [status(method, path, **{"Sec-Fetch-Site": s}) for s in ("cross-site", "same-site")] == [403, 403]
    origins = ({}, {"Origin": "null"}, {"Origin": "https://cauce.example.other"}, {"Origin": PUBLIC_URL})
    assert [status("DELETE", "/api/v1/workflows/none", **origin) for origin in origins] == [403, 403, 403, 404]
    assert status("GET", gateway.hook(webhook={"auth": "token"}), **OWN_PAGE) == 401


def test_a_workflow_neither_sees_nor_sets_nor_uses_a_session(gateway, sign_in):
    ada = sign_in("devs")
    headers = {"Set-Cookie": "__Host-cauce-session=x", "Content-Security-Policy": "default-src *"}
    answer = ada.get(gateway.hook(node("respond", headers=headers, body="page"), webhook={"auth": "none"}))
    assert "set-cookie" not in answer.headers
    assert answer.headers.get_list("content-security-policy")[1].startswith("sandbox ")
    run = gateway.http.get(f"/api/v1/runs/{answer.headers['Cauce-Run-Id']}").text
    assert ada.headers["Cookie"][-43:] not in run


def test_a_session_follows_its_roles_and_ends_when_revoked_on_any_gateway(gateway, cluster, sign_in):
    ada, bob = sign_in(group := unique("g")), sign_in("staff")
    cluster.http.put(f"/api/v1/members/group:{group}", json={"role": "operator"}).raise_for_status()
    wait_for(lambda: role_of(ada) == "operator")
    gateway.api("PUT", f"/members/{ada.name.upper()}", {"role": "owner"})
    assert {"name": ada.name, "role": "owner", "fixed": False} in ada.get("/api/v1/members").json()["members"]
    assert ada.put(f"/api/v1/members/{ada.name}", json={"role": "admin"}).status_code == 422
    cluster.http.delete(f"/api/v1/members/{ada.name}").raise_for_status()
    wait_for(lambda: role_of(ada) == "operator")
    (id,) = (each["id"] for each in gateway.api("GET", "/people")["people"] if each["name"] == ada.name)
    cluster.http.delete(f"/api/v1/people/{id}").raise_for_status()
    wait_for(lambda: role_of(ada) == 401)
    assert role_of(bob) == "viewer"


def test_a_session_expires(cluster, provider, sign_in):
    with Gateway(cluster, session_seconds=1, **settings(provider)) as brief:
        ada = sign_in("devs", at=brief)
    wait_for(lambda: role_of(ada) == 401)


def test_the_provider_ends_sessions(gateway, provider, sign_in):
    def logout(**claims):
        token = signed(provider, **{"events": {"http://schemas.openid.net/event/backchannel-logout": {}}} | claims)
        return gateway.anonymous.post("/auth/backchannel-logout", data={"logout_token": token}).status_code

    subject = unique("s")
    laptop, phone = (sign_in("devs", sub=subject, sid=subject + device) for device in ("laptop", "phone"))
    faults = ({"key": OTHER_KEY}, {"aud": "other"}, {"iat": 1}, {"events": {}}, {"nonce": "an ID token's"})
    assert {logout(sub=subject, **fault) for fault in faults} == {400}
    assert (logout(sid=subject + "laptop"), role_of(laptop), role_of(phone)) == (200, 401, "editor")
    assert (logout(sub=subject), role_of(phone)) == (200, 401)


def test_every_address_of_sign_in_gives_a_stranger_nothing(gateway):
    found = {path: gateway.anonymous.request(methods[0], path).status_code for path, (_, methods) in ROUTES.items()}
    assert found == {
        "/auth/options": 200,
        "/auth/login": 303,
        "/auth/callback": 400,
        "/auth/logout": 401,
        "/auth/backchannel-logout": 400,
        "/auth/terminal": 400,
        "/auth/terminal-token": 400,
    }


@pytest.mark.parametrize("kind", ["form", "chat"])
def test_a_page_may_require_sign_in(gateway, sign_in, kind):
    def page(**keys):
        triggers = {"t": {"type": kind, "auth": "signin", **keys}}
        name = gateway.deploy(chain(node("transform", output="{{_request.user.name}}"), triggers=triggers))
        return name, f"/{'forms' if kind == 'form' else kind}/{name}"

    (_, for_members), (name, for_sales), seller, viewer = (
        page(),
        page(allow=["group:sales"]),
        sign_in("sales"),
        sign_in("staff"),
    )
    assert gateway.anonymous.get(for_sales).headers["location"] == "/auth/login?next=" + for_sales.replace("/", "%2F")
    statuses = [who.get(path).status_code for who in (seller, viewer) for path in (for_members, for_sales)]
    assert statuses == [403, 200, 200, 403]
    sent = {"data": {"_submission": "1"}} if kind == "form" else {"json": {"message": "hi"}}
    assert gateway.anonymous.post(for_sales, **sent).status_code == 401
    assert seller.post(for_sales, headers={"Sec-Fetch-Site": "same-site"}, **sent).status_code == 403
    assert seller.post(for_sales, **sent).is_success
    (run,) = wait_for(lambda: gateway.api("GET", f"/runs?workflow={name}&status=success")["runs"])
    assert gateway.api("GET", f"/runs/{run['workflowId']}")["output"] == seller.name


def test_only_those_whom_an_approval_names_answer_it(gateway, sign_in):
    named, other = sign_in(), sign_in("finance")
    flow = chain(node("approval", title="Pay?", approvers=[named.name.upper(), "group:board"], notifyPath="tell"))
    flow["modules"]["tell"] = node("transform", output="{{url}}")
    run = gateway.start(gateway.deploy(flow))["workflowId"]
    steps = wait_for(lambda: gateway.api("GET", f"/runs/{run}/steps?nodeId=tell&status=success")["steps"])
    link = urlsplit(steps[0]["data"]).path
    (approval,) = wait_for(lambda: gateway.api("GET", f"/approvals?workflowId={run}")["approvals"])
    for caller in (other, gateway.http):
        assert caller.post(f"/api/v1/approvals/{approval['id']}", json={"approved": True}).status_code == 403
        assert caller.post(f"/api/v1/approvals/{approval['id']}/form", json={"approved": True}).status_code == 403
    yes = {"_decision": "approve", "_by": "someone else"}
    assert [each.get(link).status_code for each in (gateway.anonymous, other, named)] == [303, 403, 200]
    assert [each.post(link, data=yes).status_code for each in (gateway.anonymous, other, named)] == [401, 403, 200]
    assert gateway.api("GET", f"/approvals/{approval['id']}")["by"] == named.name
    events = gateway.api("GET", "/audit", params={"target": approval["id"]})["events"]
    assert [(each["actor"], each["outcome"]) for each in events[:2]] == [(named.name, "done"), ("admin", "denied")]


def test_the_command_line_signs_in_and_manages_access(gateway, sign_in, tmp_path):
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "CAUCE_URL": gateway.url, "BROWSER": "true"}

    def cauce(*arguments):
        return subprocess.run([CAUCE, *arguments], env=env, capture_output=True, text=True, check=False)

    ada = sign_in("devs")
    with subprocess.Popen([CAUCE, "login"], env=env, stderr=subprocess.PIPE, text=True) as login:
        try:
            page = login.stderr.readline().split()[-1]
            back = ada.post(page).headers["location"]
            stolen = {"code": back.partition("code=")[2], "verifier": "guessed"}
            assert gateway.anonymous.post("/auth/terminal-token", json=stolen).status_code == 400
            httpx.get(back, trust_env=False).raise_for_status()
            assert login.wait(PATIENCE_S) == 0
        finally:
            login.kill()
    (file,) = (tmp_path / "cauce" / "logins").iterdir()
    assert (file.stat().st_mode & 0o777, cauce("whoami").stdout) == (0o600, f"{ada.name}\n  default: editor\n")
    metadata = [("authorization", f"Bearer {file.read_text()}")]
    WorkflowServiceStub(gateway.channel).ListWorkflows(ListWorkflowsRequest(), metadata=metadata)
    assert cauce("audit").returncode == 4
    assert cauce("members", "set", ada.name, "owner", "--token", ADMIN_TOKEN).returncode == 0
    token = cauce("tokens", "create", "ci", "--role", "viewer", "--expires-in", "1h").stdout.strip()
    assert gateway.anonymous.get("/api/v1/whoami", headers=bearer(token)).json()["role"] == "viewer"
    run = gateway.api("POST", f"/workflows/{gateway.deploy(chain())}/runs", {"wait": True})["workflowId"]
    shown = cauce("runs", "show", run, "--token", token)
    assert (shown.returncode, "n1" in shown.stdout, "without their data" in shown.stderr) == (0, True, True)
    exported = cauce("audit", "--export", "--actor", ada.name).stdout.splitlines()
    assert [json.loads(line)["action"] for line in exported] == ["token.create"]
    assert (cauce("logout").stdout, file.exists(), role_of(ada)) == ("Signed out.\n", False, "owner")
    with pytest.raises(grpc.RpcError, match="session has ended"):
        WorkflowServiceStub(gateway.channel).ListWorkflows(ListWorkflowsRequest(), metadata=metadata)
    assert cauce("people", "revoke", ada.name, "--token", ADMIN_TOKEN).returncode == 0
    assert role_of(ada) == 401
