"""Credentials in a browser: consent at a real provider, keys from files, limits and the Test button."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.console import button, chain, choose, confirm, field, start, write
from tests.support.keys import service_account
from tests.support.mock_api import reply
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, running_provider


@pytest.fixture
def provider(cluster):
    with running_provider(f"{cluster.url}/oauth/callback") as running:
        yield running


def begin_credential(page, name, kind):
    page.goto("/credentials")
    button(page, "New credential").click()
    write(page, "Name", name)
    choose(page, "Type", kind)


def open_provider(page):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Continue to").click()
    return opened.value


def connect(page, provider):
    provider.consent(tab := open_provider(page), "ada")
    expect(tab.get_by_role("heading")).to_have_text("Connected")
    tab.close()
    expect(page.get_by_role("dialog")).to_contain_text("Connected.")
    button(page, "Close").click()


def verdict(page, name):
    button(page, f"Test {name}").click()
    return page.get_by_role("dialog")


def test_consent_refresh_and_revocation(page, cluster, provider, name):
    begin_credential(page, name, "oauth2")
    expect(page.get_by_role("dialog")).to_contain_text(f"{cluster.url}/oauth/callback")
    urls = {"Token URL": f"{provider.url}/token", "Authorize URL": f"{provider.url}/auth?prompt=consent"}
    for label, text in (urls | {"Client ID": CLIENT_ID, "Scope": "openid offline_access"}).items():
        write(page, label, text)
    page.get_by_label("Client secret", exact=True).fill(CLIENT_SECRET)
    confirm(page, "Save")
    row = page.get_by_role("row", name=name)
    expect(row).to_contain_text("Not connected")
    cluster.deploy(chain(name, ("me", "http", {"url": f"{provider.url}/me", "credential": name})))
    waiting = start(cluster, name)

    button(page, f"Connect {name}").click()
    (tab := open_provider(page)).get_by_role("link", name="Cancel").click()
    expect(tab.locator("body")).to_contain_text("access_denied")
    connect(page, provider)
    assert cluster.wait_for_run(waiting)["output"] == {"sub": "ada"}

    # The provider would end the consent if a refresh token came twice.
    for _ in range(2):
        expect(verdict(page, name)).to_contain_text("The provider renewed")
        button(page, "Close").click()
    assert cluster.wait_for_run(start(cluster, name))["status"] == "success"
    assert provider.grants == ["authorization_code", "refresh_token", "refresh_token"]

    provider.revoke()
    waiting = start(cluster, name)
    expect(row).to_contain_text("Consent lost")
    button(page, f"Connect {name}").click()
    connect(page, provider)
    run = cluster.wait_for_run(waiting)
    assert (run["output"], run["steps"][0]["attempts"]) == ({"sub": "ada"}, 1)
    shown = cluster.output + cluster.http.get("/api/v1/partitions/1/log").text + json.dumps(run)
    assert provider.refresh_token not in shown and CLIENT_SECRET not in shown


def test_a_service_account_file_with_limits(page, cluster, api, name, tmp_path):
    url = api.route("/token", reply({"error": "invalid_grant"}, 400), reply({"access_token": "t"}))
    (file := tmp_path / "key.json").write_text(json.dumps(service_account(url), indent=2))
    begin_credential(page, name, "jwt")
    with page.expect_file_chooser() as chooser:
        button(page, "Read Private key from a file").click()
    chooser.value.set_files(file)
    page.get_by_text("Limits", exact=True).click()
    button(page, "Set Rate limit").click()
    for label, text in {"Limit": "10", "Per": "1m", "Concurrency": "2"}.items():
        write(page, label, text)
    confirm(page, "Save")
    fields = cluster.http.get(f"/api/v1/credentials/{name}").json()["fields"]
    assert (fields["rateLimit"], fields["concurrency"]) == ({"limit": 10, "per": "1m"}, 2)

    expect(dialog := verdict(page, name)).to_contain_text("invalid_grant")
    write(page, "URL", api.route("/me"))
    button(page, "Test again").click()
    expect(dialog).to_contain_text("/me answered 200")
    button(page, "Close").click()
    button(page, f"Replace {name}").click()
    expect(field(page, "Issuer")).to_have_value("robot@shop.example")
    expect(field(page, "Private key")).to_have_value("")
    expect(field(page, "Concurrency")).to_have_value("2")
