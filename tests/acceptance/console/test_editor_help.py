"""The editor helps before the first run, and says only what it knows."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.cluster import DevCluster
from tests.support.console import button, chain, confirm, definition, field, greeter, node, pick, start, write
from tests.support.mock_api import reply


def preview(page, name, run, node_id, template):
    page.goto(f"/workflows/{name}?run={run}&node={node_id}")
    write(page, "Output", template)
    return page.locator("output")


def with_draft(page, workflow, **nodes):
    """Types the workflow, with more nodes, into the JSON view."""
    page.goto(f"/workflows/{workflow['name']}")
    page.get_by_role("tab", name="JSON").click()
    write(page, "Workflow JSON", json.dumps(workflow | {"modules": workflow["modules"] | nodes}))


def looping(name):
    return chain(
        name,
        ("rows", "iterator", {"items": "{{range(count).map(n => ({n: n, weight: n == bad ? {} : 1}))}}"}),
        ("tag", "transform", {"output": {"tag": "row {{n}}"}, "keepInput": True}),
        ("weigh", "transform", {"output": "{{weight.toFixed(1)}}"}),
        ("join", "merge", {}),
    )


def test_a_new_node_in_a_loop_or_on_an_error_path_previews_what_it_would_get(page, cluster, name):
    workflow = looping(name)
    cluster.wait_for_run(run := start(cluster, cluster.deploy(workflow), {"count": 3, "bad": -1}))
    workflow["modules"]["rows"]["config"]["nextModule"] = ["tag", "first"]
    workflow["modules"]["weigh"]["config"]["errorPath"] = "mend"
    with_draft(page, workflow, first={"type": "transform"}, mend={"type": "transform"})
    expect(preview(page, name, run, "first", "{{[n, _item.n, _index]}}")).to_have_text("[2,2,2]")
    expect(preview(page, name, run, "mend", "{{[error.nodeId, input.tag, _index]}}")).to_have_text(
        '["weigh","row 2",2]'
    )
    with page.expect_response(lambda response: "details.status" in (response.request.post_data or "")):
        write(page, "Output", "{{error.details.status}}")
    expect(page.locator("output")).to_have_count(0)


@pytest.mark.parametrize("bad", [1, 550], ids=["early", "past the steps that come with a run"])
def test_a_failed_run_previews_the_item_that_failed(page, cluster, name, bad):
    workflow = looping(name)
    workflow["modules"]["rows"]["config"]["concurrency"] = 4
    run = start(cluster, cluster.deploy(workflow), {"count": bad + 5, "bad": bad})
    assert cluster.wait_for_run(run)["status"] == "error"
    expect(preview(page, name, run, "weigh", "{{[_index, steps.tag.tag]}}")).to_have_text(f'[{bad},"row {bad}"]')


def test_a_label_that_needs_quotes_completes_with_them(page, cluster, name):
    workflow = chain(name, ("a", "start", {"label": "Paid?"}), ("b", "transform", {"output": 1}))
    cluster.wait_for_run(run := start(cluster, cluster.deploy(workflow), {"total": 7}))
    shown = preview(page, name, run, "b", "{{1}}")
    expect(shown).to_have_text("1")
    field(page, "Output").press("ControlOrMeta+a")
    page.keyboard.press("Backspace")
    for typed, option in [("{{@Pa", "@Paid?"), (".to", "total")]:
        page.keyboard.type(typed)
        page.get_by_role("option", name=option).click()
    expect(field(page, "Output")).to_have_text('{{@"Paid?".total}}')
    expect(shown).to_have_text("7")


def test_a_node_opens_after_an_added_one_is_undone_and_every_card_shows_its_id(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(chain(name, ('note', 'logger', {'message': 'hi'})))}")
    expect(node(page, "note")).to_contain_text("note")
    button(page, "Add a node after note").click()
    pick(page, "end")
    page.get_by_role("button", name="Undo").click()
    node(page, "note").click()
    expect(field(page, "Message")).to_have_text("hi")


def test_no_problems_is_said_only_of_a_draft_that_was_checked(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}?node=b")
    bar = page.locator(".editor-bar")
    expect(bar).to_contain_text("No problems")
    page.route("**/validate", lambda route: route.abort())
    write(page, "Output", "{{steps.nowhere}}")
    expect(bar).to_contain_text("Could not check for problems")
    page.unroute("**/validate")
    expect(bar).to_contain_text("1 problem")


def test_a_warning_shows_on_the_node_the_field_and_the_deploy_that_it_does_not_stop(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(chain(name, ('b', 'subworkflow', {'workflow': name})))}?node=b")
    write(page, "Workflow", "not-deployed")
    expect(page.locator(".editor-bar")).to_contain_text("1 warning")
    expect(node(page, "b").get_by_label("Has warnings")).to_be_visible()
    expect(page.locator(".field", has=field(page, "Workflow")).locator("[data-tone=amber]")).to_be_visible()
    button(page, "Deploy").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 warning")
    expect(button(page.get_by_role("dialog"), "Deploy")).to_be_enabled()


def test_the_editor_names_the_file_that_owns_a_workflow(page, name, tmp_path):
    (file := tmp_path / "flow.json").write_text(json.dumps(greeter(name)))
    with DevCluster(file) as dev:
        page.goto(f"{dev.url}/workflows/{name}")
        expect(page.locator(".banner")).to_contain_text(f"The file {file} owns this workflow")


def test_a_draft_runs_without_going_live_and_its_run_is_marked(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}")
    with_draft(page, greeter(name) | {"start": "new"}, new={"type": "fail"})
    button(page, "Run").click()
    confirm(page, "Run draft")
    page.get_by_role("link", name="Last draft run").filter(has_text="Failed").click()
    expect(page.locator(".workspace-header")).to_contain_text("Draft run")
    expect(node(page, "new")).to_be_visible()
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    page.goto(f"/workflows/{name}/runs")
    expect(page.get_by_role("row").filter(has_text="Draft run")).to_have_count(1)
    assert definition(cluster, name) == greeter(name)


def test_a_run_up_to_a_node_shows_its_output_or_says_that_it_went_elsewhere(page, cluster, api, name):
    api.route("/", reply({}))
    workflow = chain(name, ("b", "transform", {"output": "total {{total}}"}), ("send", "http", {"url": api.url + "/"}))
    check = {"conditions": [{"field": "total", "operator": "exists"}], "truePath": "b", "falsePath": "send"}
    workflow["modules"]["check"] = {"type": "decision", "config": check}
    page.goto(f"/workflows/{cluster.deploy(workflow | {'start': 'check'})}?node=b")
    for data, shown in [("{}", "The run never came to b."), ('{"total": 7}', "total 7")]:
        button(page, "Run up to this node").click()
        write(page.get_by_role("dialog"), "Input", data)
        confirm(page, "Run draft")
        expect(page.get_by_text(shown).first).to_be_visible()
    expect(page.get_by_text("never came")).to_have_count(0)
    assert api.requests == []
