"""Variables and credentials are never replaced, or stripped, unawares."""

from playwright.sync_api import expect

from tests.support.console import button, chain, choose, confirm, field, start, write


def put(cluster, path, body):
    cluster.http.put(f"/api/v1{path}", json=body).raise_for_status()


def get(cluster, path):
    return cluster.http.get(f"/api/v1{path}").json()


def secret(page, label="Token"):
    return page.get_by_label(label, exact=True)


def test_a_new_variable_leaves_one_that_appeared_meanwhile(page, cluster, name):
    cluster.deploy(chain(name, ("a", "start", {})))
    page.goto(f"/workflows/{name}/variables")
    button(page, "New variable").click()
    write(page, "Key", "cursor")
    write(page, "Value", "0")
    put(cluster, f"/workflows/{name}/variables/cursor", {"value": 41})
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("exists already")
    write(page, "Key", "other")
    confirm(page, "Save")
    assert [each["value"] for each in get(cluster, f"/workflows/{name}/variables")["variables"]] == [41, 0]


def test_a_new_credential_leaves_one_that_appeared_meanwhile(page, cluster, name):
    page.goto("/credentials")
    button(page, "New credential").click()
    expect(page.get_by_role("dialog")).to_contain_text("Fill in Name and Token.")
    write(page, "Name", name)
    secret(page).fill("mine")
    put(cluster, f"/credentials/{name}", {"type": "secret", "value": "theirs"})
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("exists already")
    assert get(cluster, f"/credentials/{name}")["type"] == "secret"


def test_replacing_a_secret_keeps_the_other_fields(page, cluster, api, name):
    put(cluster, f"/credentials/{name}", {"type": "bearer", "token": "old", "baseUrl": f"{api.url}/shop"})
    cluster.deploy(chain(name, ("get", "http", {"url": "{{url}}", "credential": name})))
    page.goto("/credentials")
    button(page, f"Replace {name}").click()
    expect(field(page, "Base URL")).to_have_value(f"{api.url}/shop")
    choose(page, "Type", "basic")
    expect(field(page, "Base URL")).to_have_value(f"{api.url}/shop")
    choose(page, "Type", "bearer")
    secret(page).fill("new")
    button(page, "Save").dblclick()
    expect(page.get_by_role("dialog")).to_have_count(0)
    for path in ("/shop/orders", "/elsewhere"):
        start(cluster, name, {"url": api.route(path)}, wait=True)
    assert [(each.path, each.headers["Authorization"]) for each in api.requests] == [("/shop/orders", "Bearer new")]
    assert get(cluster, f"/credentials/{name}")["version"] == 2


def test_replacing_tells_what_would_be_lost_and_yields_to_another_change(page, cluster, name):
    stored = {"type": "basic", "username": "ada", "password": "old", "baseUrl": "https://shop.example"}
    put(cluster, f"/credentials/{name}", stored)
    page.goto("/credentials")
    button(page, f"Replace {name}").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Saving removes the stored Password.")
    secret(page, "Password").fill("new")
    field(page, "Base URL").clear()
    expect(dialog).to_contain_text("Saving removes the stored Base URL. The secret can then be sent to any address.")
    put(cluster, f"/credentials/{name}", stored | {"username": "grace"})
    button(page, "Save").click()
    expect(dialog).to_contain_text("no longer at version 1")


def test_those_who_use_a_credential_are_listed_and_named_on_deleting(page, cluster, api, name):
    put(cluster, f"/credentials/{name}", {"type": "bearer", "token": "t"})
    page.goto("/credentials")
    expect(page.get_by_role("row", name=name)).to_contain_text("No workflow")
    cluster.deploy(chain(f"{name}-user", ("get", "http", {"url": api.url, "credential": name})))
    button(page, f"Delete {name}").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Used by: {name}-user (get)")
    button(page, "Close").click()
    page.get_by_role("link", name=f"{name}-user").click()
    expect(page.get_by_role("combobox", name="Credential")).to_have_value(name)


def test_an_edit_of_a_variable_tells_of_a_change_made_meanwhile(page, cluster, name):
    path = f"/workflows/{cluster.deploy(chain(name, ('a', 'start', {})))}/variables/cursor"
    put(cluster, path, {"value": 1})
    page.goto(f"/workflows/{name}/variables")
    button(page, "Edit cursor").click()
    write(page, "Value", "2")
    put(cluster, path, {"value": 50})
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("it became 50")
    assert get(cluster, path)["value"] == 50
    confirm(page, "Save")
    assert get(cluster, path)["value"] == 2
