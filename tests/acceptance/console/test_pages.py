from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.console import button, chain, choose, confirm, field, node, start, write
from tests.support.mock_api import reply

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'


def test_payloads_labels_traces_and_errors_are_text(page, cluster, name):
    log = ("log", "logger", {"label": MARKUP, "message": "{{html}}"})
    cluster.deploy(chain(name, log, ("stop", "fail", {"message": "{{html}}"}), description=MARKUP))
    run = start(cluster, name, {"html": MARKUP}, workflowId=f"{name}/50% ?#", wait=True)
    page.goto(f"/runs/{quote(run, safe='')}")
    expect(page.get_by_role("alert").first).to_contain_text(MARKUP)
    node(page, "log").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(field(page, "Output")).to_contain_text("<b>bold</b>")
    expect(page.get_by_role("region", name="Traces")).to_contain_text(MARKUP)
    expect(page.locator("main b, main img[src=x]")).to_have_count(0)


def test_a_failed_loop_opens_on_the_iteration_that_failed(page, cluster, name):
    check = ("check", "transform", {"output": "{{_item.sku}}"})
    cluster.deploy(chain(name, ("loop", "iterator", {"items": "{{lines}}"}), check, ("join", "merge", {})))
    lines = [{"sku": f"sku-{index}"} for index in range(1200)] + [{"oops": True}]
    page.goto(f"/runs/{start(cluster, name, {'lines': lines}, wait=True)}")
    expect(field(page, "Input")).to_contain_text("oops")
    expect(node(page, "check")).to_contain_text("1 of 1,201 failed")
    expect(page.get_by_role("complementary", name="Step")).to_contain_text("Iteration 1200")

    timeline = page.get_by_role("region", name="Timeline")
    write(timeline, "Iteration", "1100")
    timeline.get_by_role("button", name="#1100").click()
    expect(field(page, "Output")).to_have_text('"sku-1100"')
    page.reload()
    expect(page.get_by_role("complementary", name="Step")).to_contain_text("Iteration 1100")


def test_a_waiting_run_says_why_links_to_its_child_and_is_cancelled(page, cluster, name):
    child = cluster.deploy(chain(f"{name}-child", ("wait", "wait", {"message": "paid", "key": name})))
    cluster.deploy(chain(name, ("call", "subworkflow", {"workflow": child})))
    page.goto(f"/runs/{start(cluster, name)}")
    page.get_by_role("link", name=f"its run of {child}").click()
    expect(page.locator(".banner")).to_contain_text(f"waits for the message paid with the key {name}")
    page.get_by_role("link", name="Parent run").click()
    expect(page.get_by_role("region", name="Child runs")).to_contain_text(child)
    button(page, "Cancel run").click()
    confirm(page, "Cancel run")
    expect(page.locator(".workspace-header")).to_contain_text("Cancelled")


def test_the_list_is_live_filters_and_retries_in_bulk(page, cluster, api, name):
    url = api.route("/flaky", reply(), *[reply(status=400)] * 3, reply())
    cluster.deploy(chain(name, ("get", "http", {"url": url})))
    page.goto(f"/runs?workflow={name}")
    expect(page.get_by_text("No run matches")).to_be_visible()
    runs = [start(cluster, name, wait=True) for _ in range(4)]
    rows = page.locator("tbody tr").filter(has=page.get_by_role("checkbox"))
    expect(rows).to_have_count(4)
    choose(page, "Status", "error")
    expect(rows).to_have_count(3)
    page.get_by_role("checkbox", name="Select all").check()
    button(page, "Retry 3").click()
    confirm(page, "Retry 3 runs")
    assert all(cluster.wait_for_run(run, {"success"}) for run in runs)


def test_credentials_are_written_and_never_shown(page, cluster, api, name):
    page.goto("/credentials")
    button(page, "New credential").click()
    write(page, "Name", name)
    page.get_by_label("Token", exact=True).fill("12345678")
    confirm(page, "Save")
    cluster.deploy(chain(name, ("get", "http", {"url": api.route("/private"), "credential": name})))
    start(cluster, name, wait=True)
    assert api.requests[0].headers["Authorization"] == "Bearer 12345678"
    button(page, f"Replace {name}").click()
    expect(page.get_by_label("Token", exact=True)).to_have_value("")


def test_triggers_variables_schedules_overview_and_cluster(page, cluster, name):
    cluster.deploy(chain(name, ("a", "start", {}), schedule="0 9 29 2 *", timezone="Europe/Madrid", variables={"n": 1}))
    start(cluster, name, wait=True)
    page.goto("/schedules")
    expect(page.get_by_role("row", name=name)).to_contain_text("Feb 29")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("region", name="Webhook")).to_contain_text(f":{cluster.port}/webhooks/{name}'")

    page.get_by_role("link", name="Variables").click()
    button(page, "Edit n").click()
    write(page, "Value", str(2**64 + 1))
    confirm(page, "Save")
    assert cluster.http.get(f"/api/v1/workflows/{name}/variables/n").json()["value"] == 2**64 + 1

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("figure", name="Runs over time").get_by_role("link").first).to_be_visible()
    page.get_by_role("link", name="Cluster").click()
    expect(page.get_by_text("Owned")).to_have_count(2)
    expect(page.get_by_role("region", name="Partitions")).to_contain_text("Format level 2")


def test_the_overview_keeps_no_card_of_another_period(page, cluster, name):
    start(cluster, cluster.deploy(chain(name, ("stop", "fail", {"message": "No stock"}))), wait=True)
    page.goto("/")
    for period in ("Hour", "Day", "Hour"):
        page.get_by_role("tab", name=period).click()
        expect(page.get_by_text(f"ended in the past {period.lower()}.")).to_be_visible()
        expect(page.get_by_role("region", name="Latest failures").get_by_role("table")).to_be_visible()
        expect(page.get_by_role("region", name="Failures by cause")).to_have_count(1)


def close_the_dialog_of_a_pause_under_way(page, cluster, name):
    """Gives the requests that are held back."""
    cluster.deploy(chain(name, ("a", "start", {})))
    held = []
    page.route(f"**/workflows/{name}/pause", lambda route: held.append(route))
    page.goto(f"/workflows/{name}/variables")
    button(page, f"Pause {name}").click()
    with page.expect_request("**/pause"):
        button(page.get_by_role("dialog"), "Pause").click()
    confirm(page, "Close")
    return held


def test_a_failure_is_told_after_its_dialog_was_closed(page, cluster, name):
    held = close_the_dialog_of_a_pause_under_way(page, cluster, name)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")


def test_a_success_after_its_dialog_was_closed_refreshes_and_leaves_a_newer_dialog_open(page, cluster, name):
    held = close_the_dialog_of_a_pause_under_way(page, cluster, name)
    button(page, f"Pause {name}").click()
    held[0].continue_()
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    confirm(page, "Close")


@pytest.mark.parametrize("closed", [False, True])
def test_a_deletion_leads_to_the_list_only_from_its_open_dialog(page, cluster, name, closed):
    cluster.deploy(chain(name, ("a", "start", {})))
    held = []
    page.goto(f"/workflows/{name}/versions")
    page.route(
        f"**/api/v1/workflows/{name}",
        lambda route: held.append(route) if route.request.method == "DELETE" else route.continue_(),
    )
    button(page, "Delete workflow").click()
    with page.expect_request(lambda request: request.method == "DELETE"):
        button(page.get_by_role("dialog"), "Delete").click()
    if closed:
        confirm(page, "Close")
    else:
        expect(page.get_by_role("dialog")).to_be_visible()
    held[0].continue_()
    expect(button(page, "Delete workflow")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_have_text(name if closed else "Workflows")
    expect(page.get_by_role("link", name=name)).to_have_count(0)
