"""`cauce dev --auth`, a real OpenID provider and a browser."""

import json
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.cluster import CAUCE, DevCluster
from tests.support.console import button, chain, field, sign_in
from tests.support.gateway import bearer
from tests.support.local import PATIENCE_S
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, running_provider

ACCOUNTS = {
    "ada": {"email": "ada@example.com", "groups": ["finance"]},
    "ben": {"email": "ben@example.com", "groups": ["billing"]},
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    (file := tmp_path_factory.mktemp("flows") / "pay.json").write_text(json.dumps(chain("pay", ("done", "end", {}))))
    cluster = DevCluster("--auth", "--partitions=1", str(file))
    with running_provider(f"{cluster.url}/auth/callback", accounts=ACCOUNTS) as provider:
        cluster.env |= {
            "CAUCE_OIDC_ISSUER": provider.url,
            "CAUCE_OIDC_CLIENT_ID": CLIENT_ID,
            "CAUCE_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "CAUCE_OIDC_SCOPES": "email groups",
            "CAUCE_OIDC_ROLES": "group:finance=viewer, group:billing=editor@billing",
        }
        with cluster:
            yield cluster, provider, re.search(r"Token +(\w+)", cluster.output)[1]


def test_a_group_gives_a_role_until_an_admin_ends_the_session(page, browser, team):
    cluster, provider, admin_token = team
    assert cluster.http.get("/api/v1/workflows").status_code == 401
    run = cluster.http.post(
        "/api/v1/workflows/pay/runs",
        json={"input": {"salary": "a-private-sum"}, "wait": True},
        headers=bearer(admin_token),
    )
    page.goto(f"{cluster.url}/runs/{run.json()['workflowId']}")
    button(page, "Continue with single sign-on").click()
    page.wait_for_url(f"{provider.url}/**")
    provider.consent(page, "ada")
    expect(page.get_by_text("Your role shows runs without their data")).to_be_visible()
    expect(page.get_by_role("link", name="Audit")).to_have_count(0)
    assert "a-private-sum" not in page.content()
    assert "cauce-session" not in page.evaluate("document.cookie")

    with browser.new_context() as other:
        admin = other.new_page()
        admin.goto(f"{cluster.url}/access")
        sign_in(admin, admin_token)
        button(admin, "Give a role").click()
        field(admin, "Who").fill("group:finance")
        admin.get_by_role("combobox", name="Role").select_option("owner")
        button(admin, "Save").click()
        expect(button(admin, "Remove group:finance")).to_have_count(2)

        page.goto(f"{cluster.url}/access")
        button(page, "New token").click()
        field(page, "Name").fill("pipeline")
        button(page, "Create").click()
        token = page.get_by_text(re.compile("^cauce_")).inner_text()
        assert cluster.http.get("/api/v1/whoami", headers=bearer(token)).json()["scopes"] == ["run"]
        button(page, "Close").click()
        page.get_by_role("link", name="Audit").click()
        expect(page.get_by_role("row").filter(has_text="token.create")).to_contain_text("ada@example.com")
        with page.expect_download() as exported:
            button(page, "Export").click()
        actions = [json.loads(line)["action"] for line in exported.value.path().read_text().splitlines()]
        assert actions == ["token.create", "member.put", "workflow.deploy"]

        button(admin, "End sessions of ada@example.com").click()
        button(admin, "End sessions").click()
        expect(admin.get_by_text("ada@example.com")).to_have_count(0)
    page.get_by_role("link", name="Workflows").click()
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    button(page, "Continue with single sign-on").click()
    button(page, "Sign out ada@example.com").click()
    expect(page.get_by_role("heading", name="Sign in to Cauce")).to_be_visible()


def test_a_team_signs_in_to_its_form_its_console_and_the_command_line(page, team, tmp_path):
    cluster, provider, admin_token = team
    admin = bearer(admin_token)
    cluster.http.put("/api/v1/namespaces/billing", json={}, headers=admin).raise_for_status()
    greeting = ("greet", "respond", {"body": "Hello, {{_request.user.name}}"})
    leave = chain("leave", greeting, triggers={"ask": {"type": "form", "auth": "signin"}})
    cluster.http.put("/api/v1/workflows/leave", json=leave, headers=admin | {"Cauce-Namespace": "billing"})
    page.goto(f"{cluster.url}/forms/billing/leave")
    provider.consent(page, "ben")
    page.wait_for_url("**/forms/billing/leave")
    page.get_by_role("button").click()
    expect(page.get_by_text("Hello, ben@example.com")).to_be_visible()
    page.goto(cluster.url)
    expect(button(page, "Namespace: billing")).to_be_visible()

    for flags in ([], ["--paste"]):
        env = os.environ | {
            "XDG_CONFIG_HOME": str(tmp_path / str(len(flags))),
            "CAUCE_URL": cluster.url,
            "BROWSER": "true",
        }
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([CAUCE, "login", *flags], env=env, text=True, **pipes) as login:
            try:
                page.goto(login.stderr.readline().split()[-1])
                page.get_by_role("button").click()
                code = page.get_by_text(re.compile(r"^\S{40,}$")).inner_text() if flags else ""
                _, said = login.communicate(f"{code}\n", PATIENCE_S)
                assert login.returncode == 0, said
            finally:
                login.kill()
        assert subprocess.check_output([CAUCE, "whoami"], env=env, text=True) == "ben@example.com\n  billing: editor\n"
