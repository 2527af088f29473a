"""Whatever refuses a token, or a click, says why."""

import pytest
from playwright.sync_api import expect

from tests.support.console import button, chain, sign_in, start
from tests.support.gateway import Gateway


@pytest.fixture(scope="module")
def gateway(cluster):
    with Gateway(cluster) as running:
        yield running


def test_only_a_token_that_can_read_signs_in(page, gateway):
    page.goto(gateway.url)
    sign_in(page, "mistyped")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    sign_in(page, gateway.token("run"))
    expect(page.get_by_role("alert")).to_contain_text('only "run". The console also needs the scope "read"')
    sign_in(page, gateway.token("run", "read"))
    button(page, "Sign out test").click()
    expect(page.get_by_role("heading", name="Sign in to Cauce")).to_be_visible()
    expect(page.get_by_text("revoked")).to_have_count(0)


def test_a_revoked_token_is_named_and_another_returns_to_the_page(page, gateway, name):
    created = gateway.api("POST", "/tokens", {"name": name, "scopes": ["read"]})
    page.goto(f"{gateway.url}/runs?status=waiting")
    sign_in(page, created["token"])
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    gateway.api("DELETE", f"/tokens/{created['id']}")
    expect(page.get_by_text("your token has been revoked")).to_be_visible()
    sign_in(page, gateway.token("read"))
    expect(page.get_by_role("combobox", name="Status")).to_have_value("waiting")


def test_a_disabled_control_gives_its_reason_and_does_nothing(page, cluster, gateway, name):
    cluster.deploy(chain(name, ("stop", "fail", {"message": "no"}), schedule="0 9 29 2 *"))
    run = start(cluster, name, wait=True)
    page.goto(gateway.url)
    sign_in(page, gateway.token("read"))
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    for path, role, label, scope in [
        ("/credentials", "button", "New credential", "admin"),
        (f"/workflows/{name}/variables", "button", "Deploy", "admin"),
        (f"/runs/{run}", "button", "Retry", "run"),
        ("/schedules", "switch", f"Schedule of {name}", "admin"),
    ]:
        page.goto(gateway.url + path)
        control = page.get_by_role(role, name=label, exact=True)
        expect(control).to_be_disabled()
        control.press("Space")
        expect(page.locator(".toasts")).to_have_text(f'This needs a token with the scope "{scope}".')
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(control).to_be_checked()
