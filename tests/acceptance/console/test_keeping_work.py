"""No work is lost or changed silently."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.console import button, chain, confirm, definition, deploy, field, greeter, node, start, write
from tests.support.gateway import Gateway
from tests.support.mock_api import reply


def open_node(page, name, node_id="b"):
    page.goto(f"/workflows/{name}?node={node_id}")
    return page


def rename(page, label, text):
    with page.expect_response("**/rename"):
        write(page, label, text)
        page.keyboard.press("Enter")


def edit_there(tab):
    write(tab, "Output", "theirs")


def discard_there(tab):
    button(tab, "Discard draft").click()


def deploy_there(tab):
    write(tab, "Output", "theirs")
    deploy(tab)


@pytest.mark.parametrize("meddle", [edit_there, discard_there, deploy_there])
def test_a_tab_keeps_its_draft_whatever_another_does(page, cluster, name, meddle):
    write(open_node(page, cluster.deploy(greeter(name))), "Output", "mine")
    other = open_node(page.context.new_page(), name)
    expect(field(other, "Output")).to_have_text("mine")
    meddle(other)
    page.reload()
    expect(field(page, "Output")).to_have_text("mine")


def test_the_drafts_of_two_closed_tabs_are_both_on_offer(page, cluster, name):
    first = open_node(page.context.new_page(), cluster.deploy(greeter(name)))
    write(first, "Output", "first")
    second = open_node(page.context.new_page(), name)
    write(second, "Output", "second")
    expect(button(second, "Open that draft")).to_be_visible()
    first.close()
    second.close()

    expect(field(open_node(page, name), "Output")).to_have_text("second")
    button(page, "Open that draft").click()
    node(page, "b").click()
    expect(field(page, "Output")).to_have_text("first")
    button(page, "Discard it").click()
    confirm(page, "Discard")
    deploy(page)
    assert definition(cluster, name) == greeter(name, "first")
    assert page.evaluate("Object.keys(localStorage).filter(key => key.includes('draft'))") == []


def test_a_draft_waits_for_its_author_and_reaches_nobody_else(page, cluster, name):
    cluster.deploy(greeter(name))
    ana, ben = (
        cluster.http.post("/api/v1/tokens", json={"name": f"{name}-{number}", "scopes": ["admin"]}).json()["token"]
        for number in (1, 2)
    )
    with Gateway(cluster) as gateway:
        page.goto(f"{gateway.url}/workflows/{name}?node=b")
        for token, shown, typed in [(ana, "hello", "private"), (ben, "hello", None), (ana, "private", None)]:
            page.get_by_label("API token").fill(token)
            button(page, "Sign in").click()
            expect(field(page, "Output")).to_have_text(shown)
            expect(button(page, "Open that draft")).to_have_count(0)
            if typed:
                write(page, "Output", typed)
            page.get_by_role("button", name="Sign out").click()


def test_a_draft_from_before_drafts_had_owners_is_taken_up(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(greeter(name))}/versions")
    stored = json.dumps({"document": json.dumps(greeter(name, "kept")), "baseVersion": 1})
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [f"cauce.draft.{name}", stored])
    expect(field(open_node(page, name), "Output")).to_have_text("kept")


def test_json_with_an_error_outlasts_a_reload_and_a_canvas_edit(page, cluster, name):
    open_node(page, cluster.deploy(greeter(name)))
    page.get_by_role("tab", name="JSON").click()
    write(page, "Workflow JSON", '{"an hour of work": ')
    page.reload()
    write(page, "Output", "drawn")
    expect(page.get_by_role("alert")).to_contain_text("lacks your later edits")
    page.get_by_role("tab", name="JSON").click()
    expect(field(page, "Workflow JSON")).to_contain_text("an hour of work")
    button(page, "Back to the last valid JSON").click()
    expect(field(page, "Workflow JSON")).to_contain_text("drawn")
    page.get_by_role("button", name="Undo").click()
    expect(field(page, "Workflow JSON")).to_contain_text("an hour of work")


def reader(name, old_id="order", old_label="Order"):
    condition = {"field": f"steps.{old_id}.total", "operator": "exists"}
    output = (
        f'{{{{@{old_label}.id}}}} {{{{steps["{old_id}"].id}}}} {{{{steps?.{old_id}.id}}}} {{{{steps.order-check}}}}'
    )
    return chain(
        name,
        (old_id, "start", {"label": old_label}),
        ("order-check", "transform", {"label": "Check", "output": 1}),
        ("b", "transform", {"output": output}),
        ("c", "decision", {"conditions": [condition]}),
    )


def test_a_label_typed_without_leaving_its_field_outlasts_a_reload(page, cluster, name):
    write(open_node(page, cluster.deploy(reader(name)), "order"), "Label", "Basket")
    page.reload()
    expect(node(page, "order")).to_contain_text("Basket")
    deploy(page)
    assert definition(cluster, name) == reader(name, old_label="Basket")


def test_a_new_id_reaches_every_template_in_one_step_of_undo(page, cluster, name):
    open_node(page, cluster.deploy(reader(name)), "order")
    page.get_by_text("Advanced").click()
    rename(page, "Node ID", "begin")
    expect(node(page, "begin")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(button(page, "Discard draft")).to_have_count(0)
    page.get_by_role("button", name="Redo").click()
    deploy(page)
    assert definition(cluster, name) == reader(name, old_id="begin")


def test_a_label_taken_by_mistake_steals_no_template(page, cluster, name):
    open_node(page, cluster.deploy(reader(name)), "order-check")
    rename(page, "Label", "Order")
    expect(node(page, "b").get_by_label("Has problems")).to_be_visible()
    rename(page, "Label", "Check")
    expect(button(page, "Discard draft")).to_have_count(0)


def test_a_rename_waits_for_the_gateway_and_keeps_the_edits_made_meanwhile(page, cluster, name):
    open_node(page, cluster.deploy(reader(name)), "order")
    page.route("**/rename", lambda route: route.abort())
    write(page, "Label", "Basket")
    node(page, "order-check").click()
    write(page, "Output", "2.50")
    expect(page.get_by_text("order is not renamed yet")).to_be_visible()
    page.unroute("**/rename")
    expect(node(page, "order")).to_contain_text("Basket")
    expect(field(page, "Output")).to_have_text("2.50")
    expect(page.get_by_text("This is the number 2.5")).to_be_visible()


def test_pasted_nodes_read_each_other_and_not_their_originals(page, cluster, name):
    page.goto(f"/workflows/{cluster.deploy(reader(name))}")
    node(page, "order").press("Enter")
    for keys in ("a", "d"):
        page.keyboard.press(f"ControlOrMeta+{keys}")
    expect(node(page, "transform_3")).to_be_attached()
    deploy(page)
    assert definition(cluster, name)["modules"]["transform_3"]["config"] == {
        "output": '{{@Order_2.id}} {{steps["start_1"].id}} {{steps?.start_1.id}} {{steps.transform_2}}',
        "nextModule": "decision_4",
    }


def test_headers_and_queries_are_sent_as_typed(page, cluster, api, name):
    api.route("/", reply({}))
    settings = {"url": api.url + "/", "headers": {"X-Tag": "old"}, "query": {"v": "old"}}
    open_node(page, cluster.deploy(chain(name, ("b", "http", settings))))
    write(page, "Query value", "1.10")
    for text in ("1.10", '"quoted"'):
        write(page, "Headers value", text)
        deploy(page)
        cluster.wait_for_run(start(cluster, name))
        assert (api.requests[-1].headers["x-tag"], api.requests[-1].query) == (text, {"v": ["1.10"]})


@pytest.mark.parametrize("pause_ms", [0, 150], ids=["before the answer", "after the answer"])
def test_a_double_click_acts_once(page, cluster, name, pause_ms):
    sent = []
    page.on("request", lambda request: sent.append((request.method, request.url.rsplit("/", 1)[1])))
    write(open_node(page, cluster.deploy(greeter(name))), "Output", "edited")
    for label, request in [("Deploy", ("PUT", name)), ("Run", ("POST", "runs"))]:
        button(page, label).click()
        button(page.get_by_role("dialog"), label).dblclick(delay=pause_ms)
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert sent.count(request) == 1
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("label", ["Run", "Run draft"])
def test_a_start_whose_answer_was_lost_is_repeated_without_a_second_run(page, cluster, name, label):
    started = []

    def lose_the_first_answer(route):
        answer = route.fetch()
        started.append(answer.json()["workflowId"])
        route.fulfill(response=answer) if len(started) > 1 else route.abort()

    open_node(page, cluster.deploy(greeter(name)))
    page.route("**/api/v1/**/*runs" if label == "Run" else "**/draft-runs", lose_the_first_answer)
    if label == "Run draft":
        write(page, "Output", "edited")
    button(page, "Run").click()
    button(page.get_by_role("dialog"), label).click()
    expect(page.get_by_role("dialog")).to_contain_text("does not answer")
    confirm(page, label)
    button(page, "Run").click()
    confirm(page, label)
    assert started[0] == started[1] != started[2]


def test_an_open_editor_follows_a_deploy_and_runs_no_version_unseen(page, cluster, name):
    expect(field(open_node(page, cluster.deploy(greeter(name))), "Output")).to_have_text("hello")
    cluster.deploy(greeter(name, "second"))
    expect(field(page, "Output")).to_have_text("second")
    button(page, "Run").click()
    cluster.deploy(greeter(name, "third"))
    button(page.get_by_role("dialog"), "Run").click()
    expect(page.get_by_role("dialog", name="version 3")).to_contain_text("Nothing was started")


def test_one_escape_does_not_discard_what_was_typed_in_a_dialog(page, cluster, name):
    button(open_node(page, cluster.deploy(greeter(name))), "Run").click()
    write(page.get_by_role("dialog"), "Input", "[1]")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_contain_text("Press Escape again")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
