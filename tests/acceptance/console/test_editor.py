import json

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    button,
    chain,
    choose,
    confirm,
    definition,
    deploy,
    field,
    greeter,
    node,
    pick,
    start,
    write,
)
from tests.support.mock_api import reply

BIG = 2**53 + 1


def draw_big_orders(page, url):
    pick(page, "start")
    button(page, "Add a node after start_1").click()
    pick(page, "http")
    write(page, "Label", "Get order")
    write(page, "URL", url)

    button(page, "Add a node after http_2").click()
    pick(page, "decision")
    button(page, "Add to Conditions").click()
    write(page, "Field", "total")
    choose(page, "Operator", "greater_than")
    write(page, "Value", "100")

    expect(button(page, "Add a node after decision_3 true")).to_be_in_viewport(ratio=1)
    button(page, "Add a node after decision_3 true").click()
    pick(page, "mail")
    write(page, "To", "ops@shop.example")
    field(page, "Subject").press_sequentially("Order {{@Get_order.id}}")

    button(page, "Add node").click()
    page.get_by_role("option", name="End", exact=True).drag_to(
        page.locator(".react-flow__pane"), target_position={"x": 850, "y": 700}
    )
    node(page, "decision_3").locator('[data-handleid="falsePath"]').drag_to(node(page, "end_5"))
    node(page, "sendmail_4").locator('[data-handleid="nextModule"]').drag_to(node(page, "end_5"))


@pytest.mark.timeout(600)
def test_draw_a_workflow_run_it_find_the_fault_fix_it_and_retry(page, cluster, api, name):
    api.route("/orders/7", reply({"id": 7, "total": 250}))
    page.goto("/workflows")
    button(page, "New workflow").click()
    write(page, "Name", name)
    confirm(page, "Create")
    draw_big_orders(page, api.url + "/order/{{id}}")

    deploy(page)
    button(page, "Run").click()
    write(page, "Input", '{"id": 7}')
    confirm(page, "Run")
    drawn = definition(cluster, name)
    assert drawn["start"] == "start_1"
    assert {key: module["config"] for key, module in drawn["modules"].items()} == {
        "start_1": {"nextModule": "http_2"},
        "http_2": {"label": "Get order", "url": api.url + "/order/{{id}}", "nextModule": "decision_3"},
        "decision_3": {
            "conditions": [{"field": "total", "operator": "greater_than", "value": 100}],
            "truePath": "sendmail_4",
            "falsePath": "end_5",
        },
        "sendmail_4": {"to": "ops@shop.example", "subject": "Order {{@Get_order.id}}", "nextModule": "end_5"},
        "end_5": {},
    }

    page.get_by_role("link", name="Last run").filter(has_text="Failed").click()
    expect(page.get_by_role("alert").first).to_contain_text("Get order failed HTTP_ERROR")
    expect(field(page, "Error details")).to_contain_text("no such route")
    expect(field(page, "Request")).to_contain_text("/order/7")

    page.get_by_role("link", name="Fix in the editor").click()
    write(page, "URL", api.url + "/orders/{{id}}")
    expect(page.locator("output")).to_contain_text("/orders/7")
    deploy(page)
    page.get_by_role("link", name="Last run").click()
    button(page, "Retry on version 2").click()
    expect(page.locator(".workspace-header")).to_contain_text("Succeeded")
    expect(page.locator(".wire.taken")).to_have_count(4)
    expect(page.locator(".wire:not(.taken)")).to_have_count(1)
    node(page, "sendmail_4").click()
    expect(field(page, "Request")).to_contain_text("Order 7")
    assert [request.path for request in api.requests] == ["/order/7", "/orders/7"]


def test_a_round_trip_changes_nothing_but_the_edit(page, cluster, name):
    output = {"id": BIG, "10": 1.0, "2": [10**30, "ñ"], "__proto__": None}
    workflow = chain(name, ("9", "Start", {"retries": "3"}), ("1", "transform", {"output": output}))
    page.goto(f"/workflows/{cluster.deploy(workflow)}")
    node(page, "9").click()
    node(page, "1").click()
    expect(field(page, "Output")).to_contain_text(str(BIG))
    page.get_by_role("tab", name="JSON").click()
    field(page, "Workflow JSON").press("ControlOrMeta+End")
    page.keyboard.type(" ")
    page.get_by_role("tab", name="Canvas").click()
    button(page, "Deploy").click()
    expect(page.get_by_role("dialog")).to_contain_text("Nothing has changed")
    confirm(page, "Close")

    write(page, "Label", "Edited")
    deploy(page)
    workflow["modules"]["1"]["config"]["label"] = "Edited"
    assert json.dumps(definition(cluster, name)) == json.dumps(workflow)


def test_problems_show_on_the_node_and_the_field(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}")
    page.get_by_role("tab", name="JSON").click()
    write(page, "Workflow JSON", '{"name": ')
    expect(page.get_by_role("alert")).to_contain_text("Line 1: value expected")
    write(page, "Workflow JSON", json.dumps(greeter(name, "{{steps.nowhere.x}}")))
    page.get_by_role("tab", name="Canvas").click()
    expect(node(page, "b").get_by_label("Has problems")).to_be_visible()
    node(page, "b").click()
    expect(page.locator(".field", has=field(page, "Output")).get_by_role("alert")).to_contain_text("nowhere")


def test_templates_complete_from_the_last_run(page, cluster, name):
    cluster.wait_for_run(run := start(cluster, cluster.deploy(greeter(name)), {"order": {"serial": BIG}}))
    page.goto(f"/workflows/{name}?run={run}&node=b")
    expect(page.get_by_role("link", name="Last run")).to_be_visible()
    field(page, "Output").press("ControlOrMeta+a")
    page.keyboard.press("Backspace")
    page.keyboard.type("{{order.se")
    page.get_by_role("option", name="serial").click()
    expect(field(page, "Output")).to_have_text("{{order.serial}}")
    expect(page.locator("output")).to_have_text(str(BIG))


def test_keys_copy_paste_delete_and_undo_and_a_draft_outlasts_a_reload(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}")
    nodes = page.locator(".react-flow__node")
    node(page, "a").press("Enter")
    for keys, count in [
        ("ControlOrMeta+a", 2),
        ("ControlOrMeta+c", 2),
        ("ControlOrMeta+v", 4),
        ("Delete", 2),
        ("ControlOrMeta+z", 4),
    ]:
        page.keyboard.press(keys)
        expect(nodes).to_have_count(count)
    page.reload()
    expect(nodes).to_have_count(4)
    expect(page.locator(".wire")).to_have_count(2)
    button(page, "Discard draft").click()
    expect(nodes).to_have_count(2)


def test_a_save_over_a_newer_version_is_refused_and_loses_nothing(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}?node=b")
    write(page, "Output", "mine")
    button(page, "Deploy").click()
    cluster.deploy(greeter(name, "theirs"))
    dialog = page.get_by_role("dialog")
    button(dialog, "Deploy").click()
    expect(dialog).to_contain_text("Version 2 was deployed while you were editing")
    expect(button(dialog, "Deploy")).to_be_disabled()
    assert definition(cluster, name) == greeter(name, "theirs")

    button(dialog, "Keep my draft").click()
    confirm(page, "Deploy")
    assert definition(cluster, name) == greeter(name, "mine")


def test_compare_versions_and_roll_back(page, cluster, name):
    cluster.deploy(greeter(name, "old words"))
    cluster.deploy(greeter(name, "new words"))
    page.goto(f"/workflows/{name}/versions")
    expect(page.locator(".cm-deletedChunk")).to_contain_text("old words")
    expect(page.locator(".cm-changedLine")).to_contain_text("new words")
    page.get_by_role("button", name="Version 1").click()
    button(page, "Roll back to this").click()
    confirm(page, "Roll back")
    expect(page.get_by_role("button", name="Version 3")).to_contain_text("Live")
    assert definition(cluster, name) == greeter(name, "old words")


def test_a_rehearsal_is_offered_before_deploying(page, cluster, name):
    cluster.wait_for_run(start(cluster, cluster.deploy(greeter(name))))
    page.goto(f"/workflows/{name}?node=b")
    write(page, "Output", "goodbye")
    page.keyboard.press("ControlOrMeta+s")
    button(page, "Rehearse").click()
    expect(page.get_by_role("dialog")).to_contain_text("0 of 1 run would go the same way")
    expect(page.get_by_role("row", name="hello")).to_contain_text("goodbye")
    assert definition(cluster, name) == greeter(name)


def test_a_whole_workflow_is_pasted_onto_an_empty_canvas(page, cluster, name):
    page.context.grant_permissions(["clipboard-write"])
    page.goto(f"/workflows/{name}")
    button(page, "Create it").click()
    page.evaluate("text => navigator.clipboard.writeText(text)", json.dumps(greeter("other") | {"parallel": True}))
    page.get_by_role("combobox", name="Search nodes").press("ControlOrMeta+v")
    deploy(page)
    assert definition(cluster, name) == greeter(name) | {"parallel": True}
