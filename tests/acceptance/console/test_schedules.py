from playwright.sync_api import expect

from tests.support.console import chain, start


def test_a_schedule_shows_its_state_and_last_run_and_is_switched(page, cluster, name):
    cluster.deploy(chain(name, ("stop", "fail", {"message": "no"}), schedule="* * * * * *", active_schedule="off"))
    page.goto(f"/workflows?search={name}")
    row = page.get_by_role("row", name=name)
    expect(row).to_contain_text("Off")

    page.get_by_role("link", name="Schedules").click()
    expect(row).to_contain_text("None recorded")
    switch = row.get_by_role("switch")
    switch.dblclick()
    expect(switch).to_be_checked()
    expect(row).to_contain_text("Failed")
    switch.click()
    expect(row).to_contain_text("Off")
    live = cluster.http.get(f"/api/v1/workflows/{name}").json()
    assert (live["version"], live["scheduleActive"]) == (3, False)

    row.get_by_role("link", name="Failed").click()
    expect(page.locator(".workspace-header")).to_contain_text("Schedule")


def test_each_run_says_what_started_it(page, cluster, name):
    cluster.deploy(chain(name, ("a", "start", {})))
    cluster.deploy(chain(f"{name}-parent", ("call", "subworkflow", {"workflow": name})))
    start(cluster, name, wait=True)
    cluster.http.post(f"/webhooks/{name}")
    start(cluster, f"{name}-parent")
    page.goto(f"/runs?workflow={name}")
    for trigger in ("API or console", "Webhook", "Parent run"):
        expect(page.get_by_role("row", name=trigger)).to_have_count(1)
