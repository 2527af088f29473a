from playwright.sync_api import expect

from tests.support.console import button, chain, choose, confirm, definition, deploy, field, node, start, write
from tests.support.local import wait_for
from tests.support.mock_api import reply


def test_a_schedule_shows_its_state_and_last_run_and_is_switched(page, cluster, name):
    cluster.deploy(chain(name, ("stop", "fail", {"message": "no"}), schedule="* * * * * *", active_schedule="off"))
    page.goto(f"/workflows?search={name}")
    row = page.get_by_role("row", name=name)
    expect(row).to_contain_text("Off")

    page.get_by_role("link", name="Triggers").click()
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


def test_a_poll_is_made_in_the_editor_and_shows_how_it_went(page, cluster, api, name):
    workflow = chain(name, ("a", "start", {}))
    workflow["modules"]["item"] = {"type": "transform", "config": {"output": "{{_run.trigger}} {{id}}"}}
    cluster.deploy(workflow)
    page.goto(f"/workflows/{name}")
    button(page, "Triggers").click()
    choose(page, "Add a trigger", "poll")
    write(page, "Trigger ID", "orders")
    page.keyboard.press("Enter")
    button(page, "Set Request").click()
    for label, text in {"URL": api.route("/", reply(status=503)), "Key": "{{id}}", "Every": "1ms"}.items():
        write(page, label, text)
    expect(page.get_by_role("group", name="orders")).to_contain_text("expected 1s at least")
    write(page, "Every", "1s")
    choose(page, "First node", "item")
    expect(node(page, "item")).to_contain_text("orders")

    button(page, "Run as this trigger").click()
    write(page.get_by_role("dialog"), "Input", '{"id": 7}')
    confirm(page, "Run draft")
    [run] = wait_for(lambda: cluster.http.get("/api/v1/runs", params={"workflow": name}).json()["runs"])
    assert cluster.wait_for_run(run["workflowId"])["output"] == "orders 7"

    deploy(page)
    poll = {"type": "poll", "request": {"url": f"{api.url}/"}, "key": "{{id}}", "every": "1s", "start": "item"}
    assert definition(cluster, name)["triggers"] == {"orders": poll}
    page.goto("/triggers")
    expect(row := page.get_by_role("row", name=name)).to_contain_text("answered 503")
    api.route("/", reply([]))
    expect(row).to_contain_text("Nothing new")
    row.get_by_role("switch").click()
    expect(row).to_contain_text("Off")
    assert definition(cluster, name)["triggers"] == {"orders": poll | {"active": False}}


def test_a_poll_is_picked_from_a_connectors_operations(page, cluster, api, name):
    cluster.http.put(f"/api/v1/credentials/{name}", json={"type": "bearer", "token": "made-up", "baseUrl": api.url})
    api.route("/spreadsheets/abc/values/%27Leads%27", reply({"values": [["Name"], ["Ana"]]}))
    page.goto(f"/workflows/{cluster.deploy(chain(name, ('a', 'start', {})))}")
    button(page, "Triggers").click()
    choose(page, "Add a trigger", "poll")
    button(page, "Choose an operation").click()
    choose(page, "Connector", "sheets")
    page.get_by_role("combobox", name="Operation", exact=True).fill("getRows")
    expect(page.get_by_text("It has a ready poll")).to_be_visible()
    page.get_by_role("combobox", name="Credential").fill(name)
    write(page, "Spreadsheet ID", "abc")
    write(page, "Sheet", "Leads")
    choose(page, "Backlog", "all")
    deploy(page)
    call = {"connector": "sheets", "operation": "getRows", "params": {"spreadsheetId": "abc", "sheet": "Leads"}}
    [poll] = definition(cluster, name)["triggers"].values()
    assert poll == {"type": "poll", "api": call | {"credential": name}, "backlog": "all"}
    [run] = wait_for(lambda: cluster.http.get("/api/v1/runs", params={"workflow": name}).json()["runs"])
    assert cluster.wait_for_run(run["workflowId"])["output"] == {"Name": "Ana", "_row": 2}


def test_running_up_to_a_node_takes_the_trigger_that_leads_there(page, cluster, name):
    nightly = {"type": "schedule", "schedule": "0 0 1 1 *", "start": "own", "input": {"full": True}, "active": False}
    workflow = chain(name, ("a", "start", {}), triggers={"nightly": nightly})
    workflow["modules"]["own"] = {"type": "end"}
    page.goto(f"/workflows/{cluster.deploy(workflow)}")
    node(page, "own").click()
    button(page, "Run up to this node").click()
    expect(page.get_by_role("combobox", name="Start as")).to_have_value("nightly")
    expect(field(page.get_by_role("dialog"), "Input")).to_contain_text('"full": true')


def test_pages_are_not_shown_as_visits(page, cluster, api, name):
    url = api.route("/", *(reply([n], headers={"Link": f"</?after={n}>; rel=next"}) for n in (1, 2)), reply([3]))
    cluster.deploy(chain(name, ("rows", "http", {"url": url, "paginate": {}})))
    page.goto(f"/runs/{start(cluster, name, wait=True)}")
    expect(node(page, "rows")).to_contain_text("3 pages")
    expect(page.locator(".timeline-row")).to_contain_text(["Page 1", "Page 2", "Page 3", "Result"])
    node(page, "rows").click()
    expect(page.locator(".pager")).to_contain_text("Result")
    button(page, "Previous step").click()
    expect(page.get_by_role("complementary", name="Step")).to_contain_text("after=2")
