from playwright.sync_api import expect

from tests.support.console import button, chain, confirm, definition, deploy, field, start, write
from tests.support.local import wait_for


def test_pausing_shaping_and_alerts(page, cluster, api, name):
    cluster.http.put(f"/api/v1/credentials/{name}", json={"type": "bearer", "token": "t", "concurrency": 5})
    rule = {"type": "alert", "when": "silence", "workflows": [f"{name}-gone"], "window": "1h"}
    cluster.deploy(chain(f"{name}-pager", ("a", "start", {}), triggers={"quiet": rule}))
    cluster.deploy(chain(name, ("call", "http", {"url": api.route("/"), "credential": name})))

    page.goto(f"/workflows/{name}")
    button(page, "Settings").click()
    button(page, "Set Throttle").click()
    throttle = page.get_by_role("group", name="Throttle", exact=True)
    write(throttle, "Limit", "5")
    write(throttle, "Per", "1m")
    write(page, "Warn after", "2h")
    deploy(page)
    stored = definition(cluster, name)
    assert (stored["throttle"], stored["warnAfter"]) == ({"limit": 5, "per": "1m"}, "2h")

    button(page, f"Pause {name}").click()
    confirm(page, "Pause")
    expect(page.locator(".workspace-header")).to_contain_text("Paused")
    run = start(cluster, name)
    for address in (f"/workflows?search={name}", f"/runs?workflow={name}"):
        page.goto(address)
        expect(page.get_by_role("row", name=name).first).to_contain_text("Paused")

    page.goto("/credentials")
    button(page, f"Replace {name}").click()
    write(page, "Token", "another")
    button(page, "Set Breaker").click()
    field(page, "Failures").fill("3")
    confirm(page, "Save")
    assert cluster.http.get(f"/api/v1/credentials/{name}").json()["fields"]["breaker"]["failures"] == 3
    button(page, f"Pause {name}").click()
    confirm(page, "Pause")
    expect(page.get_by_role("row", name=name)).to_contain_text("Paused")

    page.goto(f"/runs/{run}")
    button(page, f"Resume {name}").click()
    confirm(page, "Resume")
    cluster.wait_for_run(run, {"running", "waiting"})
    page.goto("/credentials")
    assert not api.requests
    button(page, f"Resume {name}").click()
    confirm(page, "Resume")
    assert cluster.wait_for_run(run)["status"] == "success"

    wait_for(lambda: cluster.http.get(f"/api/v1/triggers?workflow={name}-pager").json()["triggers"][0]["incidents"])
    page.goto("/")
    expect(page.get_by_role("row", name=f"{name}-pager/quiet")).to_contain_text(
        f"{name}-gone has started no run for 1h"
    )
    cluster.http.delete(f"/api/v1/workflows/{name}-pager")
